package decode

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/headcount/headcount/internal/format"
	"github.com/headcount/headcount/internal/format/decimal"
	"github.com/headcount/headcount/internal/metric"
	"github.com/headcount/headcount/internal/spelling"
)

// field is a metric.Field, bound to the values of a record. The zero value is a field that the metric does not have.
type field struct {
	first    *format.Value // of its first path, for the usual case
	lone     bool          // it has no other, and may be absent
	label    string
	paths    []string
	values   []*format.Value // by path
	computed []*computation  // by path; nil for those in the record
	required bool
	url      *addresses
	limit    int // in bytes
	manner

	tidying      tidying
	booleans     bool         // it may be true or false
	arrays       bool         // it may be an array of keys
	placeholders bool         // it may be a placeholder, which stands for none
	own          bool         // it is never taken from a wrapper
	fractions    bool         // it is any number, so 7.0 need not become 7
	respelled    format.Value // room for that 7, or for tidy text
	tally        keyTally
}

// manner is how a metric reads all its fields.
type manner struct {
	missing []string
	version metric.ReaderVersion
}

func mannerOf(def metric.Definition) manner {
	m := manner{version: def.Reader.OrLatest()}
	for _, none := range def.Missing {
		m.missing = append(m.missing, m.version.Spell(none))
	}
	return m
}

func (m manner) isFirstReader() bool { return m.version == metric.Reader1 }

// isEarlierReader reports whether it lacks the rules of the third.
func (m manner) isEarlierReader() bool { return m.version < metric.Reader3 }

func (m manner) isMissing(text []byte) bool {
	trimmed := strings.TrimSpace(asString(text))
	return slices.ContainsFunc(m.missing, func(none string) bool { return strings.EqualFold(none, trimmed) })
}

// updateHint ends the reason for a rejection that only an earlier version of the reader makes.
const updateHint = ", as an earlier release read it (run `headcount metric update` to have such events counted)"

// want adds a field to those that bind will bind. Its text will be tidy.
func (b builder) want(into *field, f metric.Field) {
	*into = field{label: f.Name, manner: b.manner, required: len(f.Paths) > 0 && !f.Optional, limit: metric.MaxKeyBytes}
	into.url = b.addressesOf(f.URL)
	if !slices.Equal(f.Paths, []string{f.Name}) {
		into.label = fmt.Sprintf("%s (%s)", f.Name, strings.Join(f.Paths, " or "))
	}
	for _, path := range f.Paths {
		if def, computed := f.Computed[path]; computed {
			into.paths, into.computed = append(into.paths, path), append(into.computed, b.computationOf(path, def))
			continue
		}
		for _, grouping := range b.version.Groupings(path) {
			into.paths, into.computed = append(into.paths, grouping), append(into.computed, nil)
		}
	}
	b.fields = append(b.fields, into)
}

// wantUser is want for a field that names somebody.
func (b builder) wantUser(into *field, f metric.Field) {
	b.want(into, f)
	into.placeholders = true
}

// wantAsSent is want for a field whose text is no name.
func (b builder) wantAsSent(into *field, f metric.Field) {
	b.want(into, f)
	into.tidying = asSent
}

// bind gives every wanted field its values.
func (d *reader) bind() {
	var paths []string
	for _, f := range d.fields {
		for i, path := range f.paths {
			if f.computed[i] == nil {
				paths = append(paths, path)
			}
		}
	}
	values := d.envelope.bind(paths, &d.body)
	for _, f := range d.fields {
		if f.isEarlierReader() {
			f.tidying, f.arrays, f.placeholders = asSent, false, false
		}
		for i, path := range f.paths {
			f.values = append(f.values, values[path])
			if c := f.computed[i]; c != nil {
				f.values[i] = &c.value
			}
		}
		switch {
		case len(f.values) == 0:
		case f.url != nil || f.missing != nil || f.computed[0] != nil || f.own:
			f.first = new(format.Value) // always absent, so that no shortcut is taken
		default:
			f.first, f.lone = f.values[0], len(f.values) == 1 && !f.required
		}
	}
}

// unset is what a field is if all that it has is a number that may have been left out.
var unset = format.Value{Text: []byte("0"), Type: format.Integer}

// lookup returns the value at the first path that is neither absent, null, empty nor missing, or else nil.
func (d *reader) lookup(f *field) (found *format.Value) {
	for i := range f.values {
		if v := d.value(f, i); v == &unset {
			found = v
		} else if v != nil {
			return v
		}
	}
	return found
}

// value is lookup for one path.
func (d *reader) value(f *field, path int) *format.Value {
	if c := f.computed[path]; c != nil {
		d.compute(c)
	}
	v := f.values[path]
	if f.own && slices.Contains(d.body.inherited, v) {
		return nil
	}
	if v.Type == format.Absent && len(v.Text) == 0 {
		return nil
	}
	if f.missing == nil && f.tidying != asSent && isUsual(v) {
		return v
	}
	if meant := d.interpret(f, v); meant != nil || f.own || f.isEarlierReader() {
		return meant
	}
	for outer := range d.body.around(v) { // a null or a placeholder is as good as lacking
		if meant := d.interpret(f, outer); meant != nil {
			return meant
		}
	}
	return nil
}

// interpret returns what a value means in a field, or nil if that is nothing. The result lasts until the field is read again.
func (d *reader) interpret(f *field, v *format.Value) *format.Value {
	if v.Type == format.Raw {
		d.body.Finish(v)
	}
	if f.arrays && d.body.lines {
		v = f.arrayInCell(v)
	}
	switch v.Type {
	case format.Moment:
		start := len(d.scratch)
		d.scratch = format.AppendTime(d.scratch, v.Micros())
		*v = format.Value{Text: d.scratch[start:], Type: format.String}
	case format.Unset:
		v = &unset
	case format.Fraction:
		if !f.fractions && !f.isFirstReader() && d.makeWhole(f, v) {
			v = &f.respelled
		}
	case format.Array:
		if f.arrays && isEmptyArray(v.Text) {
			return nil
		}
	}
	if v.Type == format.String && f.tidying != asSent && !spelling.IsPlain(v.Text) {
		f.respelled = format.Value{Text: d.tidy(f, v.Text), Type: format.String}
		v = &f.respelled
	}
	if v.Type == format.Absent || len(v.Text) == 0 {
		return nil
	}
	if f.missing != nil && f.isMissing(v.Text) || f.placeholders && spelling.IsPlaceholder(v.Text) {
		return nil
	}
	return v
}

func (d *reader) makeWhole(f *field, v *format.Value) bool {
	n, whole := decimal.Whole(v.Text)
	if whole {
		start := len(d.scratch)
		d.scratch = strconv.AppendInt(d.scratch, n, 10)
		f.respelled = format.Value{Text: d.scratch[start:], Type: format.Integer}
	}
	return whole
}

// id returns a string's or an integer's text, which is empty for an optional field that is absent.
// The first fault of a reading goes to d.fault.
func (d *reader) id(f *field) []byte {
	if f.first == nil {
		return nil
	}
	return d.readID(f)
}

func (d *reader) readID(f *field) []byte {
	switch v := f.first; {
	case len(v.Text) == 0 && v.Type == format.Absent && f.lone:
		return nil
	case isUsual(v):
		return v.Text
	}
	return d.idOf(f, d.lookup(f))
}

// isUsual reports whether a value is an id as it stands, in any field and to any reader. Each is looked at once.
func isUsual(v *format.Value) bool { return v.Usual || noteUsual(v) }

func noteUsual(v *format.Value) bool {
	text := v.Text
	v.Usual = uint(len(text)-1) < metric.MaxKeyBytes &&
		(v.Type == format.Integer || v.Type == format.String && spelling.IsPlain(text) && text[0] != '[' && !spelling.IsPlaceholder(text))
	return v.Usual
}

// idOf is id for what lookup found.
func (d *reader) idOf(f *field, v *format.Value) []byte {
	if v == nil {
		if f.required {
			d.fail("%s is missing or empty", f.label)
		}
		return nil
	}
	text := d.normalise(f, v.Text)
	if v.Type > format.Integer && (v.Type != format.Boolean || !f.booleans || f.isFirstReader()) {
		d.failID(f, v)
	} else if len(text) > f.limit {
		d.fail("%s is over %d bytes", f.label, f.limit)
	}
	return text
}

func (d *reader) failID(f *field, v *format.Value) {
	const unfit = "%s is %s, not a string or an integer"
	_, whole := decimal.Whole(v.Text)
	switch {
	case v.Type == format.Failed:
		d.fail("%s", v.Text)
	case f.isFirstReader() && (whole || v.Type == format.Boolean && f.booleans):
		d.fail(unfit+updateHint, f.label, v.Type)
	case !f.isFirstReader() && v.Type == format.Fraction && decimal.MayBeRounded(v.Text):
		d.fail("%s is a float that may have lost digits; send it as a string or an integer", f.label)
	default:
		d.fail(unfit, f.label, v.Type)
	}
}

func (d *reader) fail(format string, args ...any) {
	if d.fault == nil {
		d.fault = fmt.Errorf(format, args...)
	}
}
