package decode

import (
	"bytes"
	"errors"
	"iter"
	"slices"

	"github.com/headcount/headcount/internal/format"
)

// wrapper is an object on the way to the events at events_at. They take the values that they lack from the nearest that has them.
type wrapper struct {
	values []format.Value // by path, with those that it takes from further out
	bytes  int            // of those
	outer  *wrapper       // nil for the outermost
	// before and after are its text on each side of what it holds. They are nil if that was in a string with escapes.
	before, after []byte
	arrays        int // that lie between
}

var errNoEvents = errors.New("events_at leads to no array of events")

// addBatch adds the events inside an object, or that itself if it has nothing at events_at.
func (b *body) addBatch(text []byte) error {
	first := len(b.pieces)
	found, err := b.addLevel(text, 0, nil)
	if err != nil || found || len(b.pieces) > first {
		return err
	}
	w := newWrapper(b.decoding.levels[0].values[:len(b.paths)], nil)
	w.before = text
	return b.add(piece{within: w})
}

// addLevel takes an object that is so many steps along events_at. Found is false if some way through it ends short of the events.
func (b *body) addLevel(text []byte, depth int, outer *wrapper) (found bool, _ error) {
	if depth == len(b.eventsAt) {
		return true, b.add(piece{text: text, within: outer})
	}
	l := &b.decoding.levels[depth]
	if err := l.read(text); err != nil {
		return true, b.add(piece{text: text, err: err, within: outer})
	}
	for _, v := range l.values {
		if v.Type == format.Raw {
			l.Finish(v)
		}
	}
	first, values := len(b.pieces), l.values[:len(b.paths)]
	for way, held := range l.values[len(b.paths):] {
		if held.Type == format.Absent {
			continue
		}
		w := newWrapper(values, outer)
		found, err := b.addItems(w.cutOut(text, held), l.ways[way], w)
		switch leadsNowhere := errors.Is(err, errNoEvents); {
		case leadsNowhere && (l.ways[way] == len(b.eventsAt) || depth > 0):
			return true, b.add(piece{text: text, err: err, within: outer})
		case !leadsNowhere && (err != nil || found || len(b.pieces) > first):
			return found, err
		}
	}
	return false, nil
}

// cutOut returns what the wrapper holds, and notes its text around that.
func (w *wrapper) cutOut(text []byte, held *format.Value) []byte {
	before, after, inside := cutAround(text, held.Text)
	if !inside { // it was in a string with escapes, and the next read takes its place
		return bytes.Clone(held.Text)
	}
	if w.outer == nil || w.outer.before != nil {
		w.before, w.after = before, after
	}
	if held.Type == format.Array {
		w.arrays = 1
	}
	return held.Text
}

// addItems takes what a wrapper holds, which is an array or the like.
func (b *body) addItems(text []byte, depth int, w *wrapper) (found bool, _ error) {
	items, ok := b.Several(nil, text, maxEvents)
	switch {
	case !ok:
		return false, errNoEvents
	case len(items) > maxEvents:
		return false, errEvents
	}
	found = true
	for _, item := range items {
		add, within := b.addLevel, w
		if item, _ = b.unquote(item); item[0] == '[' && b.edition == format.Latest && w.arrays < format.MaxDepth {
			deeper := *w
			deeper.arrays++
			add, within = b.addItems, &deeper
		}
		foundHere, err := add(item, depth, within)
		if errors.Is(err, errNoEvents) {
			foundHere, err = true, b.add(piece{text: item, err: err, within: w})
		}
		if err != nil {
			return false, err
		}
		found = found && foundHere
	}
	return found, nil
}

func newWrapper(values []*format.Value, outer *wrapper) *wrapper {
	w := &wrapper{values: make([]format.Value, len(values)), outer: outer}
	for i, v := range values {
		w.values[i] = format.Value{Text: bytes.Clone(v.Text), Type: v.Type}
		if outer != nil && inherits(v, outer.values[i]) {
			w.values[i] = outer.values[i]
		}
		w.bytes += len(w.values[i].Text)
	}
	return w
}

func inherits(v *format.Value, outer format.Value) bool {
	return len(v.Text) == 0 && (len(outer.Text) > 0 || v.Type == format.Absent)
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

// wrapped returns an event inside its wrappers, without the other events. It leaves them out if the event means the same alone.
func (b *body) wrapped(p *piece) []byte {
	needed := p.within.bytes > 0 || b.decoding.schema != nil // a schema may demand them
	if p.text != nil && (!needed || p.within.before == nil || b.wrappedBytes > maxWrappedBytes) {
		return p.text
	}
	text := p.text
	for w := p.within; w != nil; w = w.outer {
		opening, closing := bytes.Repeat([]byte("["), w.arrays), bytes.Repeat([]byte("]"), w.arrays)
		text = slices.Concat(w.before, opening, text, closing, w.after)
	}
	b.wrappedBytes += len(text) - len(p.text)
	return text
}

func (b *body) inherit(w *wrapper) {
	for i, v := range b.values {
		if inherits(v, w.values[i]) {
			*v = w.values[i]
			b.inherited = append(b.inherited, v)
		}
	}
}

// around gives what the event's wrappers have in the place of one of its values, the nearest first.
func (b *body) around(v *format.Value) iter.Seq[*format.Value] {
	return func(yield func(*format.Value) bool) {
		for w := b.within; w != nil; w = w.outer {
			if place := slices.Index(b.values, v); place < 0 || !yield(&w.values[place]) {
				return
			}
		}
	}
}
