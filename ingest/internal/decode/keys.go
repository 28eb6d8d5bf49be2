package decode

import (
	"bytes"
	"slices"

	"github.com/headcount/headcount/internal/format"
	"github.com/headcount/headcount/internal/metric"
)

// maxKeys is the most items that an array of keys may have.
const maxKeys = 1 << 15

func isEmptyArray(array []byte) bool { return len(bytes.TrimSpace(array[1:len(array)-1])) == 0 }

// readKeys is for a key that is not the usual sort. Each item of an array is read as the field itself would be.
func (d *reader) readKeys(f *field, e *metric.Event) {
	v := d.lookup(f)
	if v == nil || v.Type != format.Array || !f.arrays {
		e.Key = d.idOf(f, v)
		return
	}
	first := len(d.keys)
	d.items, _ = d.body.Several(d.items[:0], v.Text, maxKeys) // it was read as JSON before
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
	if e.SetKeys(keys); len(keys) == 0 {
		d.idOf(f, nil) // which fails if it is required
	}
	d.decoder.result.MoreKeys += len(e.MoreKeys)
}
