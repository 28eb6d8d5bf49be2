package pipeline

import (
	"testing"
	"time"
)

// before adds up the counted events that are known to be of days before one, as the view checkpoint_index does.
func before(packed string, day uint16) (counted uint64) {
	for ; packed != ""; packed = packed[dayEntryBytes:] {
		if e := readEntry([]byte(packed)); e.day > 0 && e.day < day {
			counted += e.Counted
		}
	}
	return counted
}

func TestEarlierDaysStayApartFromTheLatest(t *testing.T) {
	const first, last = 20000, 20400
	d := unpackDays("", dayTally{Counted: 1000}, time.UnixMilli((first-1)*millisPerDay))
	for day := range uint16(last - first + 1) {
		now := int64(first+day) * millisPerDay
		d.of(first+day, now).Counted++
		d.of(0, now).Counted++
		d.of(50000+day, now).Rejected++ // from a wrong clock
	}
	d.of(first, last*millisPerDay).Counted++
	for day, want := range map[uint16]uint64{last + 1: 1402, last: 1401, last - 60: 1341} {
		if got := before(d.pack(), day); got != want {
			t.Errorf("before day %d: %d, want %d", day, got, want)
		}
	}
}

// A worker that starts from a checkpoint must come to the same bytes as one that never stopped.
func FuzzRestarts(f *testing.F) {
	f.Add([]byte{1, 65, 0, 1, 129, 2}, "not packed days, but longer than an entry")
	f.Fuzz(func(t *testing.T, days []byte, garbage string) {
		unpackDays(garbage, dayTally{}, time.Time{})
		var steady, restarted dayTallies
		for _, day := range days {
			steady.of(uint16(day), 0).Counted++
			restarted.of(uint16(day), 0).Counted++
			restarted = unpackDays(restarted.pack(), dayTally{}, time.Time{})
		}
		if steady != restarted {
			t.Errorf("got %v, want %v", restarted, steady)
		}
	})
}
