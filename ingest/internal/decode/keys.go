package decode

import (
	"bytes"
	"encoding/json"
	"slices"

	"github.com/headcount/headcount/internal/format"
	"github.com/headcount/headcount/internal/metric"
)

const (
	// maxKeys is the most items that an array of keys may have.
	maxKeys = 1 << 15
	// maxRecordKeys is the most that one metric reads in a record, whose events may all take the same array from their wrapper.
	maxRecordKeys = 1 << 18
)

// keyTally counts the items that a field has had in one record.
type keyTally struct {
	record uint64
	items  int
}

func isEmptyArray(array []byte) bool { return len(bytes.TrimSpace(array[1:len(array)-1])) == 0 }

// arrayInCell returns a cell of a tab-separated line as the array that it holds, if it does. Such a line has no other way to say so.
func (f *field) arrayInCell(v *format.Value) *format.Value {
	if !bytes.HasPrefix(v.Text, []byte("[")) || !json.Valid(v.Text) {
		return v
	}
	f.respelled = format.Value{Text: bytes.TrimSpace(v.Text), Type: format.Array}
	return &f.respelled
}

// readKeys is for a key that is not the usual sort. Each item of an array is read as the field itself would be.
func (d *reader) readKeys(f *field, e *metric.Event) {
	if f.tally.record != d.records {
		f.tally = keyTally{record: d.records}
	}
	if f.tally.items > maxRecordKeys {
		d.fail("%s has had over %d values in the record's earlier events", f.label, maxRecordKeys)
		return
	}
	v := d.lookup(f)
	if v == nil || v.Type != format.Array || !f.arrays {
		e.Key = d.idOf(f, v)
		return
	}
	first := len(d.keys)
	d.items, _ = d.body.Several(d.items[:0], v.Text, maxKeys) // it was read as JSON before
	f.tally.items += len(d.items)
	if len(d.items) > maxKeys {
		d.fail("%s has over %d values", f.label, maxKeys)
		d.items = d.items[:0]
	}
	for _, text := range d.items {
		d.item = d.body.Item(text)
		switch item := d.interpret(f, &d.item); {
		case item == nil:
		case item.Type >= format.Array:
			d.fail("%s has %s among its values, not a string or an integer", f.label, item.Type)
		default:
			d.keys = append(d.keys, d.idOf(f, item))
		}
	}
	clear(d.items)
	slices.SortFunc(d.keys[first:], bytes.Compare)
	keys := slices.CompactFunc(d.keys[first:], bytes.Equal)
	d.keys = d.keys[:first+len(keys)]
	if e.SetKeys(keys); len(keys) == 0 {
		d.idOf(f, nil) // which fails if it is required
	}
	d.decoder.result.MoreKeys += len(e.MoreKeys)
}
