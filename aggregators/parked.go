package aggregators

import (
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/headcount/headcount/internal/kinds/kind"
	"github.com/headcount/headcount/internal/metric/cell"
)

// mostParked bounds a day's parked events. Each may become a key, which takes several times the bytes, and all do so at once.
const mostParked = 1 << 15

// parked is the events of a day that is Missing, in order. They cost far less to hold than the day's rows do to read,
// so a caller that meets many days at random can restore each once for many events.
type parked struct {
	events   []byte // of each: the step in position, the index with KeyOnly, the amounts, the site, the key and any cell
	count    int
	position int64          // of the last
	cell     *cell.Labelled // room to read one back into, if the metric has cells
}

func (p *parked) add(e *Event) {
	amount := e.Amount
	if e.Remove {
		amount = -amount
	}
	index := int64(e.Index) << 1
	if e.KeyOnly {
		index |= 1
	}
	p.number(e.Position - p.position)
	p.number(index)
	p.number(amount)
	p.number(int64(bits.ReverseBytes64(math.Float64bits(e.Measure)))) // a round one is then short
	p.text(e.Site)
	p.text(e.Key)
	p.position = e.Position
	p.count++
	if p.cell == nil {
		return
	}
	p.number(int64(e.Cell.Period))
	p.number(int64(e.Cell.Combination))
	for _, value := range e.Cell.Values {
		p.text(value)
	}
}

func (p *parked) number(n int64) { p.events = binary.AppendVarint(p.events, n) }

func (p *parked) text(text []byte) {
	p.number(int64(len(text)))
	p.events = append(p.events, text...)
}

func (p *parked) addTo(day uint16, windows []kind.Window) error {
	e := Event{Day: day, Cell: p.cell}
	b := p.events
	number := func() int64 {
		n, size := binary.Varint(b)
		b = b[size:]
		return n
	}
	text := func() (text []byte) {
		length := number()
		text, b = b[:length], b[length:]
		return text
	}
	for len(b) > 0 {
		e.Position += number()
		index := number()
		e.Index, e.KeyOnly = uint16(index>>1), index&1 == 1
		e.Amount = number()
		e.Measure = math.Float64frombits(bits.ReverseBytes64(uint64(number())))
		e.Site = text()
		e.Key = text()
		if e.Cell != nil {
			e.Cell.Period = int32(number())
			e.Cell.Combination = uint64(number())
			for i := range e.Cell.Values {
				e.Cell.Values[i] = text()
			}
		}
		for _, w := range windows {
			if err := w.Add(&e, 0); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *Windows) park(day uint16, e *Event) {
	p := w.parked[day]
	if p == nil {
		p = new(parked)
		if w.hasCells {
			p.cell = &cell.Labelled{Values: make([][]byte, len(e.Cell.Values))}
		}
		w.parked[day] = p
	}
	before := cap(p.events)
	p.add(e)
	w.parkedBytes += cap(p.events) - before
}

// MustRestore reports whether a day has to be restored before a record of so many events is added, each of their MoreKeys
// being one more. That is so when many are parked, and near the limit on a day's keys, where the stored ones decide
// whether an event is refused.
func (w *Windows) MustRestore(day uint16, events int) bool {
	rows := w.Missing(day)
	if rows == 0 {
		return false
	}
	const keysPerEvent = 2
	if p := w.parked[day]; p != nil {
		events += p.count
	}
	return events > mostParked || rows+keysPerEvent*events > w.maxKeys
}

// Parked returns how many events of each day wait for a restore. No snapshot has them, so no checkpoint may pass them.
func (w *Windows) Parked() map[uint16]int {
	events := make(map[uint16]int, len(w.parked))
	for day, p := range w.parked {
		events[day] = p.count
	}
	return events
}

// ParkedSize is the bytes that those events take. Size leaves them out.
func (w *Windows) ParkedSize() int { return w.parkedBytes }
