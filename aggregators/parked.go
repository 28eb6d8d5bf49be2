package aggregators

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

	"github.com/headcount/headcount/internal/metric/cell"
)

// mostParked bounds a day's parked events. Each may become a key, which takes several times the bytes, and all do so at once.
const mostParked = 1 << 15

// mostParkedBytes bounds them too, as their keys may be sent to the server, in several copies.
const mostParkedBytes = 8 << 20

// parked is a day's events, in order, from the first whose key has to be restored. They cost far less to hold
// than the day's rows do to read, so a caller that meets many days at random can restore each once for many events.
type parked struct {
	pages    [][]byte // that are full
	bytes    int
	packed   []byte // of each: the step in position, the index with KeyOnly, the amounts, the site, the key and any cell
	count    int
	position int64          // of the last
	cell     *cell.Labelled // room to read one back into, if the metric has cells

	from     int64                  // the position of the first that was expected
	expected map[[2]string]struct{} // sites and keys of a record that cannot be parked, and waits for the restore
	coming   int                    // the events of that record
}

// makeRoom starts a page if the last is too full. To let one grow would copy each event five times.
func (p *parked) makeRoom(e *Event) {
	const numbers, mostPage = 8 * binary.MaxVarintLen64, 64 << 10
	need := numbers + len(e.Site) + len(e.Key)
	if p.cell != nil {
		for _, value := range e.Cell.Values {
			need += binary.MaxVarintLen16 + len(value)
		}
	}
	if cap(p.packed)-len(p.packed) >= need {
		return
	}
	if len(p.packed) > 0 {
		p.pages = append(p.pages, p.packed)
	}
	p.packed = make([]byte, 0, max(need, min(p.bytes, mostPage)))
	p.bytes += cap(p.packed)
}

func (p *parked) add(e *Event) {
	p.makeRoom(e)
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

func (p *parked) number(n int64) { p.packed = binary.AppendVarint(p.packed, n) }

func (p *parked) text(text []byte) {
	p.number(int64(len(text)))
	p.packed = append(p.packed, text...)
}

// all yields the events with no Day. It reuses the event.
func (p *parked) all(yield func(*Event) bool) {
	e := Event{Cell: p.cell}
	var b []byte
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
	for _, b = range append(slices.Clip(p.pages), p.packed) {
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
			if !yield(&e) {
				return
			}
		}
	}
}

// waitFor makes an event's day park it, and all after it. That keeps the log's order, which decides who gets the last place under a limit.
func (w *Windows) waitFor(e *Event) *parked {
	p := w.parked[e.Day]
	if p == nil {
		p = &parked{from: e.Position}
		w.parked[e.Day] = p
	}
	return p
}

func (w *Windows) park(e *Event) {
	p := w.waitFor(e)
	if w.hasCells && p.cell == nil {
		p.cell = &cell.Labelled{Values: make([][]byte, len(e.Cell.Values))}
	}
	before := p.bytes
	p.add(e)
	w.parkedBytes += p.bytes - before
}

// Expect takes each event of a record before any is added, so that a day parks all of them or none. It is told how many the record has,
// each of their MoreKeys being one more. It reports whether the day has to be restored first, and the record expected again.
// That is so when many are parked, and near a limit that refuses events, as the stored keys decide which.
func (w *Windows) Expect(e *Event, events int) (mustRestore bool) {
	if len(w.stored) == 0 || e.Day < w.closed {
		return false
	}
	d, p := w.runningDay(e.Day), w.parked[e.Day]
	if p == nil {
		if d == nil && w.stored[e.Day] == 0 || d != nil && d.canCount(e, events) {
			return false
		}
		p = w.waitFor(e)
	}
	if all := p.count + events; all <= mostParked && p.bytes <= mostParkedBytes && !w.mayRefuse(e.Day, all) {
		return false
	}
	p.expect(e)
	p.coming = events
	return true
}

// Foresee has the restore that Expect asked for bring the keys of a later event too.
func (w *Windows) Foresee(e *Event) {
	if p := w.parked[e.Day]; p != nil {
		p.expect(e)
	}
}

func (p *parked) expect(e *Event) {
	if p.expected == nil {
		p.expected = map[[2]string]struct{}{}
	}
	for key := range e.Keys {
		p.expected[[2]string{string(e.Site), string(key)}] = struct{}{}
	}
}

// events is how many the day must be ready for after its restore.
func (p *parked) events() int { return p.count + p.coming }

// keys yields the site and each key, the total's too, of those events. They are valid until the next is parked.
func (p *parked) keys(yield func(site, key string) bool) {
	for e := range p.all {
		if site := borrow(e.Site); !yield(site, "") || !yield(site, borrow(e.Key)) {
			return
		}
	}
	for name := range p.expected {
		if !yield(name[0], "") || !yield(name[0], name[1]) {
			return
		}
	}
}

// addParked ends a day's wait.
func (w *Windows) addParked(d *runningDay, p *parked) error {
	for e := range p.all {
		e.Day = d.day
		if err := w.addTo(d, e); err != nil {
			return err
		}
	}
	delete(w.parked, d.day)
	w.parkedBytes -= p.bytes
	return nil
}

// mayRefuse reports whether so many events could take a day past a limit that refuses them.
func (w *Windows) mayRefuse(day uint16, events int) bool {
	if !w.limit.refuses {
		return false
	}
	if d := w.runningDay(day); d != nil {
		return !d.fits(rowsPerEvent * events)
	}
	return w.stored[day]+rowsPerEvent*events > w.limit.most
}

// Parked returns how many events of each day wait for a restore. No snapshot has them, so no checkpoint may pass them.
func (w *Windows) Parked() map[uint16]int {
	events := make(map[uint16]int, len(w.parked))
	for day, p := range w.parked {
		if p.count > 0 {
			events[day] = p.count
		}
	}
	return events
}

// ParkedSize is the bytes that those events take. Size leaves them out.
func (w *Windows) ParkedSize() int { return w.parkedBytes }
