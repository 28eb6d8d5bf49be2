package aggregators

import "unsafe"

// eventWindow holds a set's or a list's events until the next cut. Each is a row as it stands,
// and which one wins is settled in ClickHouse, so nothing is kept afterwards.
type eventWindow struct {
	shape  Shape
	events []heldEvent
	text   []byte
}

type heldEvent struct {
	time, position int64
	lengths        [5]uint32 // of its site, key, member, author and text
	removed        bool
}

func (w *eventWindow) add(e *Event) error {
	held := heldEvent{time: e.Time, position: e.Position, removed: e.Remove}
	for i, text := range [...][]byte{e.Site, e.Key, e.Member, e.Author, e.Text} {
		w.text, held.lengths[i] = append(w.text, text...), uint32(len(text))
	}
	w.events = push(w.events, held)
	return nil
}

func (w *eventWindow) cut(day uint16) Rows {
	events, all := w.events, unsafe.String(unsafe.SliceData(w.text), len(w.text)) // never written again
	w.events, w.text = nil, nil
	return Rows{w.shape, day, func(yield func(*Row) bool) {
		row, text := Row{}, all
		for _, e := range events {
			for i, field := range [...]*string{&row.Site, &row.Key, &row.Member, &row.Author, &row.Text} {
				*field, text = text[:e.lengths[i]], text[e.lengths[i]:]
			}
			if row.Time, row.Position, row.Removed = e.time, e.position, e.removed; !yield(&row) {
				return
			}
		}
	}}
}

func (w *eventWindow) size() int { return cap(w.events)*int(unsafe.Sizeof(heldEvent{})) + cap(w.text) }
