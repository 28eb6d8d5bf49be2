package pipeline

import (
	"encoding/binary"
	"time"

	"github.com/headcount/headcount/internal/calendar"
)

const (
	// keptDays is how many days are told apart. An update seldom reaches further back, as Kafka has deleted those records.
	keptDays = 64
	// dayEntryBytes holds a day and its outcomes. The view checkpoint_index reads them too.
	dayEntryBytes = 2 + 3*8

	millisPerDay = 24 * 60 * 60 * 1000
)

// dayTally counts the events that a metric took.
type dayTally struct{ Counted, Rejected, Repeats uint64 }

type dayEntry struct {
	day uint16
	dayTally
}

// dayTallies is a stream's outcomes by day. After an update, that tells which of an old revision's events are still its own.
// It has the latest days one by one, and all earlier ones as one, under the last of them. It depends on the log alone.
type dayTallies struct {
	latest  [keptDays]dayEntry // each at its day modulo keptDays
	earlier dayEntry
	undated dayEntry
}

// of returns where to tally an event, given its day, or 0 if it has none, and its record's time in milliseconds.
func (d *dayTallies) of(day uint16, recordTime int64) *dayTally {
	// Days that have not begun would push out the true ones.
	if tomorrow := recordTime/millisPerDay + 1; recordTime > 0 && int64(day) > tomorrow {
		day = uint16(tomorrow)
	}
	slot := &d.latest[day%keptDays]
	switch {
	case day == 0:
		return &d.undated.dayTally
	case day < slot.day:
		d.earlier.day = max(d.earlier.day, day)
		return &d.earlier.dayTally
	case day > slot.day:
		d.earlier.merge(*slot)
		*slot = dayEntry{day: day}
	}
	return &slot.dayTally
}

func (e *dayEntry) merge(other dayEntry) {
	e.day = max(e.day, other.day)
	e.Counted += other.Counted
	e.Rejected += other.Rejected
	e.Repeats += other.Repeats
}

// pack returns the stored form: the earlier days, the events with no day, and then each later day that has any.
func (d *dayTallies) pack() string {
	packed := d.undated.appendTo(d.earlier.appendTo(nil))
	for _, e := range d.latest {
		if e.day != 0 {
			packed = e.appendTo(packed)
		}
	}
	return string(packed)
}

func (e dayEntry) appendTo(packed []byte) []byte {
	packed = binary.LittleEndian.AppendUint16(packed, e.day)
	for _, n := range []uint64{e.Counted, e.Rejected, e.Repeats} {
		packed = binary.LittleEndian.AppendUint64(packed, n)
	}
	return packed
}

// unpackDays reads a checkpoint's days. If it has none, all its outcomes are of days that had begun when it was written.
func unpackDays(packed string, all dayTally, written time.Time) (d dayTallies) {
	if packed == "" && all != (dayTally{}) {
		d.earlier = dayEntry{uint16(calendar.LastBegun(written)), all}
	}
	for i := range len(packed) / dayEntryBytes {
		switch e := readEntry([]byte(packed[i*dayEntryBytes:][:dayEntryBytes])); i {
		case 0:
			d.earlier = e
		case 1:
			d.undated = e
		default:
			d.latest[e.day%keptDays] = e
		}
	}
	return d
}

func readEntry(b []byte) dayEntry {
	order := binary.LittleEndian
	return dayEntry{order.Uint16(b), dayTally{order.Uint64(b[2:]), order.Uint64(b[10:]), order.Uint64(b[18:])}}
}
