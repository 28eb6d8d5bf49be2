package decode

import (
	"errors"

	"github.com/headcount/headcount/internal/calendar"
	"github.com/headcount/headcount/internal/metric"
)

// A revision leaves an event of an earlier day to the one that has that day. If that one cannot even find the events
// in such a record, as after a change of format, the event is a stray. Nothing can count it, so it is rejected.

var errStray = errors.New("its day belongs to an earlier revision, which cannot read such a record; " +
	"run `headcount metric update` with an earlier --from, or send it again as that revision reads it")

// leave notes that a revision has passed over an event of an earlier day.
func (d *reader) leave(index int, day uint16) {
	left := Reading{Metric: index, Event: metric.Event{Day: day, Index: d.index}, Err: errStray}
	d.decoder.left = append(d.decoder.left, left)
}

// strays follows the decoding by every reader. It keeps the other events that were left in Left.
func (d *Decoder) strays() (strays []Reading) {
	for _, r := range d.left {
		if d.isStray(r) {
			strays = append(strays, r)
		} else {
			d.result.Left = append(d.result.Left, r)
		}
	}
	return strays
}

func (d *Decoder) isStray(r Reading) bool {
	name, day := d.metrics[r.Metric].name, calendar.Day(r.Event.Day)
	for i := range d.metrics {
		if owner := &d.metrics[i]; owner.days.From <= day && day <= owner.days.To && owner.name == name {
			return owner.failedAt == owner.reader.records
		}
	}
	return false
}
