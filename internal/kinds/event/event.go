// Package event is the structure that passes each event on as a row, for the kinds whose rows ClickHouse chooses among.
package event

import (
	"iter"
	"unsafe"

	"github.com/headcount/headcount/internal/kinds/dict"
	"github.com/headcount/headcount/internal/kinds/kind"
	"github.com/headcount/headcount/internal/metric"
)

// Row is one event.
type Row struct {
	kind.Subject
	Member, Author, Text string
	Time, Position       int64
	Removed              bool
}

// Structure holds nothing past a snapshot.
var Structure = kind.Structure[*Row]{Cost: kind.Idle, Open: func(*metric.Definition) func() kind.WindowOf[*Row] {
	return func() kind.WindowOf[*Row] { return new(window) }
}}

// Columns name an event's member, and give its version: the time, and then the place in the log.
func Columns() []kind.Column[*Row] {
	return []kind.Column[*Row]{
		kind.Text("member", func(r *Row) string { return r.Member }),
		kind.Value("micros", func(r *Row) int64 { return r.Time }),
		kind.Partition[*Row](),
		kind.Value("position", func(r *Row) int64 { return r.Position }),
	}
}

// window holds events until the next snapshot. Each is a row as it stands,
// and which one wins is settled in ClickHouse, so nothing is kept afterwards.
type window struct {
	events []heldEvent
	text   []byte
	// ties has the last record's events, if it had several. Those that agree in all of a tie would get the same version.
	ties map[tie]int
}

type tie struct {
	site, key, member string
	time              int64
}

type heldEvent struct {
	time, position   int64
	lengths          [5]uint32 // of its site, key, member, author and text
	removed, outdone bool
}

func (w *window) Add(e *metric.Event, _ uint64) error {
	held := heldEvent{time: e.Time, position: e.Position, removed: e.Remove}
	for i, text := range [...][]byte{e.Site, e.Key, e.Member, e.Author, e.Text} {
		w.text = append(w.text, text...)
		held.lengths[i] = uint32(len(text))
	}
	if e.Index > 0 {
		w.breakTie(e)
	}
	w.events = dict.Push(w.events, held)
	return nil
}

// breakTie lets the last of a record's events win.
func (w *window) breakTie(e *metric.Event) {
	if w.ties == nil || w.events[len(w.events)-1].position != e.Position {
		w.ties = map[tie]int{}
	}
	name := tie{string(e.Site), string(e.Key), string(e.Member), e.Time}
	if earlier, tied := w.ties[name]; tied {
		w.events[earlier].outdone = true
	}
	w.ties[name] = len(w.events)
}

func (w *window) Snapshot(day uint16) iter.Seq[*Row] {
	events, all := w.events, unsafe.String(unsafe.SliceData(w.text), len(w.text)) // never written again
	w.events, w.text, w.ties = nil, nil, nil
	return func(yield func(*Row) bool) {
		row, text := Row{Subject: kind.Subject{Day: day}}, all
		for _, e := range events {
			for i, field := range [...]*string{&row.Site, &row.Key, &row.Member, &row.Author, &row.Text} {
				*field, text = text[:e.lengths[i]], text[e.lengths[i]:]
			}
			row.Time, row.Position, row.Removed = e.time, e.position, e.removed
			if !e.outdone && !yield(&row) {
				return
			}
		}
	}
}

func (w *window) Size() int { return cap(w.events)*int(unsafe.Sizeof(heldEvent{})) + cap(w.text) }
