// Package tally keeps a stream's outcomes by day. After an update, that tells which of an old revision's events are still its own.
package tally

import (
	"encoding/binary"
	"time"

	"github.com/headcount/headcount/internal/calendar"
)

const (
	// kept is how many days are told apart. An update seldom reaches further back, as Kafka has deleted those records.
	kept = 64
	// entryBytes holds a day and its outcomes. The view checkpoint_index reads them too.
	entryBytes = 2 + 3*8

	millisPerDay = 24 * 60 * 60 * 1000
)

// Outcomes counts the events that a metric took.
type Outcomes struct{ Counted, Rejected, Repeats uint64 }

type entry struct {
	day uint16
	Outcomes
}

// Days has the latest days one by one, and all earlier ones as one, under the last of them. It depends on the log alone.
type Days struct {
	latest  [kept]entry // each at its day modulo kept
	earlier entry
	undated entry
}

// Of returns where to tally an event, given its day, or 0 if it has none, and its record's time in milliseconds.
func (d *Days) Of(day uint16, recordTime int64) *Outcomes {
	// Days that have not begun would push out the true ones.
	if tomorrow := recordTime/millisPerDay + 1; recordTime > 0 && int64(day) > tomorrow {
		day = uint16(tomorrow)
	}
	slot := &d.latest[day%kept]
	switch {
	case day == 0:
		return &d.undated.Outcomes
	case day < slot.day:
		d.earlier.day = max(d.earlier.day, day)
		return &d.earlier.Outcomes
	case day > slot.day:
		d.earlier.merge(*slot)
		*slot = entry{day: day}
	}
	return &slot.Outcomes
}

func (e *entry) merge(other entry) {
	e.day = max(e.day, other.day)
	e.Counted += other.Counted
	e.Rejected += other.Rejected
	e.Repeats += other.Repeats
}

// Pack returns the stored form: the earlier days, the events with no day, and then each later day that has any.
func (d *Days) Pack() string {
	packed := d.undated.appendTo(d.earlier.appendTo(nil))
	for _, e := range d.latest {
		if e.day != 0 {
			packed = e.appendTo(packed)
		}
	}
	return string(packed)
}

func (e entry) appendTo(packed []byte) []byte {
	packed = binary.LittleEndian.AppendUint16(packed, e.day)
	for _, n := range []uint64{e.Counted, e.Rejected, e.Repeats} {
		packed = binary.LittleEndian.AppendUint64(packed, n)
	}
	return packed
}

// Unpack reads a checkpoint's days. If it has none, all its outcomes are of days that had begun when it was written.
func Unpack(packed string, all Outcomes, written time.Time) (d Days) {
	if packed == "" && all != (Outcomes{}) {
		d.earlier = entry{uint16(calendar.LastBegun(written)), all}
	}
	for i := range len(packed) / entryBytes {
		switch e := readEntry([]byte(packed[i*entryBytes:][:entryBytes])); i {
		case 0:
			d.earlier = e
		case 1:
			d.undated = e
		default:
			d.latest[e.day%kept] = e
		}
	}
	return d
}

func readEntry(b []byte) entry {
	order := binary.LittleEndian
	return entry{order.Uint16(b), Outcomes{order.Uint64(b[2:]), order.Uint64(b[10:]), order.Uint64(b[18:])}}
}
