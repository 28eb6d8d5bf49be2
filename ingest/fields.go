package ingest

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"github.com/headcount/headcount/aggregators"
	"github.com/headcount/headcount/config"
)

// maxAmount keeps any real day's sum far inside 64 bits.
const maxAmount = 10_000_000_000

// field is a config.Field, compiled. The zero value is a field that the metric does not have.
type field struct {
	label    string
	nodes    []*node
	first    *value // of nodes[0], set by bind
	required bool
	url      *config.URLRules
	limit    int // in bytes
}

func (d *Decoder) compile(c *field, f config.Field) {
	*c = field{label: f.Name, required: len(f.Paths) > 0 && !f.Optional, limit: aggregators.MaxKeyBytes, url: f.URL}
	if !slices.Equal(f.Paths, []string{f.Name}) {
		c.label = fmt.Sprintf("%s (%s)", f.Name, strings.Join(f.Paths, " or "))
	}
	for _, path := range f.Paths {
		c.nodes = append(c.nodes, d.nodeAt(path))
	}
	d.fields = append(d.fields, c)
}

// bind makes room for the values, once every field is compiled.
func (d *Decoder) bind() {
	d.values = make([]value, d.envelope.headers.number(d.envelope.own.number(d.root.number(0))))
	for _, f := range d.fields {
		if len(f.nodes) > 0 {
			f.first = &d.values[f.nodes[0].index]
		}
		if f.url != nil {
			f.first = new(value) // never plain, so it is always shaped
		}
	}
}

// lookup returns the value at the first path that is neither absent, null nor empty, or else nil.
func (d *Decoder) lookup(f *field) *value {
	for _, n := range f.nodes {
		v := &d.values[n.index]
		if v.kind == rawString {
			v.text, v.kind = d.unescape(v.text), plainString
		}
		if v.kind != absent && len(v.text) > 0 {
			return v
		}
	}
	return nil
}

// id returns a string's or an integer's text, which is empty for an optional field that is absent.
// The first fault of a reading goes to d.fault.
func (d *Decoder) id(f *field) []byte {
	if f.first == nil {
		return nil
	}
	return d.readID(f)
}

func (d *Decoder) readID(f *field) []byte {
	v := f.first
	if (v.kind == plainString || v.kind == integer) && uint(len(v.text)-1) < aggregators.MaxKeyBytes {
		return v.text
	}
	v = d.lookup(f)
	if v == nil {
		if f.required {
			d.fail("%s is missing or empty", f.label)
		}
		return nil
	}
	text := d.shape(f, v.text)
	if v.kind > integer {
		d.fail("%s is %s, not a string or an integer", f.label, kindNames[v.kind])
	} else if len(text) > f.limit {
		d.fail("%s is over %d bytes", f.label, f.limit)
	}
	return text
}

func (d *Decoder) shape(f *field, text []byte) []byte {
	if f.url == nil {
		return text
	}
	start := len(d.scratch)
	d.scratch = appendURL(d.scratch, text, f.url)
	return d.scratch[start:]
}

func (d *Decoder) amount(f *field) int64 {
	text := d.id(f)
	if len(text) == 0 {
		return 1
	}
	n, err := strconv.ParseInt(unsafe.String(&text[0], len(text)), 10, 64)
	if err != nil || n > maxAmount || n < -maxAmount {
		d.fail("%s is not a whole number within %d of zero", f.label, int64(maxAmount))
	}
	return n
}

func (d *Decoder) fail(format string, args ...any) {
	if d.fault == nil {
		d.fault = fmt.Errorf(format, args...)
	}
}

// Picker returns a function that gives one field of a JSON record as the Decoder reads it, or nil.
// The result is valid until the next call.
func Picker(paths []string) func(record []byte) []byte {
	d := new(Decoder)
	var f field
	d.compile(&f, config.Field{Paths: paths, Optional: true})
	d.bind()
	return func(record []byte) []byte {
		if d.load(&Record{Value: record}) != nil {
			return nil
		}
		if id := d.id(&f); d.fault == nil {
			return id
		}
		return nil
	}
}
