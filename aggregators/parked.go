package aggregators

import "encoding/binary"

// mostParked bounds a day's parked events. Each may become a key, which takes several times the bytes, and all do so at once.
const mostParked = 1 << 15

// parked is the events of a day that is Missing, in order. They cost far less to hold than the day's rows do to read,
// so a caller that meets many days at random can restore each once for many events.
type parked struct {
	events   []byte // of each: the step in position, the amount, the site and the key
	count    int
	position int64 // of the last
}

func (p *parked) add(e *Event) {
	amount := e.Amount
	if e.Remove {
		amount = -amount
	}
	b := binary.AppendVarint(p.events, e.Position-p.position)
	b = binary.AppendVarint(b, amount)
	for _, text := range [...][]byte{e.Site, e.Key} {
		b = append(binary.AppendVarint(b, int64(len(text))), text...)
	}
	p.events, p.position = b, e.Position
	p.count++
}

func (p *parked) addTo(w window) error {
	var e Event
	b := p.events
	number := func() int64 {
		n, size := binary.Varint(b)
		b = b[size:]
		return n
	}
	for len(b) > 0 {
		e.Position += number()
		e.Amount = number()
		for _, text := range [...]*[]byte{&e.Site, &e.Key} {
			length := number()
			*text, b = b[:length], b[length:]
		}
		if err := w.add(&e, 0); err != nil {
			return err
		}
	}
	return nil
}

func (w *Windows) park(day uint16, e *Event) {
	p := w.parked[day]
	if p == nil {
		p = new(parked)
		w.parked[day] = p
	}
	before := cap(p.events)
	p.add(e)
	w.parkedBytes += cap(p.events) - before
}

// MustRestore reports whether a day has to be restored before its next event is added. That is so when many are parked,
// and near the limit on a day's keys, where the stored ones decide whether the event is refused.
func (w *Windows) MustRestore(day uint16) bool {
	rows := w.Missing(day)
	if rows == 0 {
		return false
	}
	const keysPerEvent = 2
	events := 1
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
