// Package json is the format of records that are JSON objects. It also reads the JSON that a Schema makes of other records.
//
// Its scanner checks a whole text and picks out the wanted values in one pass, and allocates only for names that are new to it.
// It is written by hand because parsing is the largest cost that an event has, and a general decoder cannot use what earlier records
// have shown; see steps.go. It accepts the objects that encoding/json does, up to format.MaxDepth, and the tests hold it to that.
//
// A name matches in any letter case. One in the case of the path beats any other, and else the last wins.
package json

import (
	"bytes"

	"github.com/headcount/headcount/internal/format"
)

var byteOrderMark = []byte("\uFEFF")

// Format picks the values that metrics need out of records. The zero value is ready for Bind. One goroutine uses it.
type Format struct{ scanner }

// Read sets every bound Value, until the next Read. It checks the whole record, and an error is the dead letter's reason.
func (f *Format) Read(record []byte) error {
	f.Reset()
	if len(record) > 0 && record[0] != '{' {
		record = bytes.TrimPrefix(record, byteOrderMark)
	}
	return f.scan(record)
}

// Bind is called once, and returns the Value that Read will fill for each path.
// Names match in any letter case. A path may lead on into a string that holds JSON.
func (s *scanner) Bind(paths []format.Path) []*format.Value {
	nodes := make([]*node, len(paths))
	for i, path := range paths {
		nodes[i] = s.root.add(path)
		nodes[i].bound = true
	}
	s.slots, s.learnt = make([]slot, s.root.number(0)), memory{}
	values := make([]*format.Value, len(paths))
	for i, n := range nodes {
		values[i] = &s.slots[n.index].Value
	}
	return values
}

// Finish undoes the escapes of a Raw string.
func (s *scanner) Finish(v *format.Value) {
	*v = format.Value{Text: s.unescape(v.Text), Type: format.String}
}

// Reset makes every value absent.
func (s *scanner) Reset() {
	clear(s.slots)
	s.scratch = s.scratch[:0]
	if s.learnt.count >= mostSteps { // so that names which are no longer sent make room
		s.learnt = memory{}
	}
}
