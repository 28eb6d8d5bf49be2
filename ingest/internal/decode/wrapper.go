package decode

import (
	"bytes"
	"errors"
	"slices"

	"github.com/headcount/headcount/internal/format"
)

// wrapper is the object around the events at events_at. They take from it the values that they lack.
type wrapper struct {
	values []format.Value // by path
	bytes  int            // of those
	// before and after are its text on each side of the events. They are nil if an event means the same without them.
	before, after []byte
}

// addBatch adds the events inside an object, or that itself if it has nothing at events_at.
func (b *body) addBatch(text []byte) error {
	outer := &b.decoding.wrapper
	if err := outer.read(text); err != nil {
		return b.add(piece{text: text, err: err})
	}
	for _, v := range outer.values {
		if v.Type == format.Raw {
			outer.Finish(v)
		}
	}
	w := newWrapper(outer.values[1:])
	batch := outer.values[0]
	if batch.Type == format.Absent {
		w.before = text
		return b.add(piece{within: w})
	}
	inner := batch.Text
	if before, after, inside := cutAround(text, inner); !inside { // it was in a string with escapes, and the next read takes its place
		inner = bytes.Clone(inner)
	} else if w.bytes > 0 || b.decoding.schema != nil { // a schema may demand the wrapper
		w.before, w.after = before, after
	}
	events, ok := b.Several(nil, inner, maxEvents)
	if !ok {
		return b.add(piece{text: text, err: errors.New("events_at leads to no array of events")})
	}
	if w.before != nil && batch.Type == format.Array {
		w.before, w.after = slices.Concat(w.before, []byte("[")), slices.Concat([]byte("]"), w.after)
	}
	for _, event := range events {
		if err := b.add(piece{text: event, within: w}); err != nil {
			return err
		}
	}
	return nil
}

func newWrapper(values []*format.Value) *wrapper {
	w := &wrapper{values: make([]format.Value, len(values))}
	for i, v := range values {
		w.values[i] = format.Value{Text: bytes.Clone(v.Text), Type: v.Type}
		w.bytes += len(v.Text)
	}
	return w
}

// cutAround goes by where a part lies in memory.
func cutAround(text, part []byte) (before, after []byte, inside bool) {
	start := cap(text) - cap(part)
	if len(part) == 0 || start < 0 || start+len(part) > len(text) || &text[start] != &part[0] {
		return nil, nil, false
	}
	return text[:start], text[start+len(part):], true
}

// maxWrappedBytes bounds how much a record's dead letters repeat of it. The rest have only their events.
const maxWrappedBytes = 8 << 20

// wrapped returns an event inside its wrapper, without the other events.
func (b *body) wrapped(p *piece) []byte {
	if p.text != nil && b.wrappedBytes > maxWrappedBytes {
		return p.text
	}
	b.wrappedBytes += len(p.within.before) + len(p.within.after)
	return slices.Concat(p.within.before, p.text, p.within.after)
}

func (b *body) inherit(w *wrapper) {
	for i, v := range b.values {
		if outer := w.values[i]; len(v.Text) == 0 && (len(outer.Text) > 0 || v.Type == format.Absent) {
			*v = outer
			b.inherited = append(b.inherited, v)
		}
	}
}
