package decode

import (
	"bytes"
	"errors"
	"math"
	"strconv"
	"unsafe"

	"github.com/headcount/headcount/internal/format"
	"github.com/headcount/headcount/internal/format/decimal"
)

// These keep any real day's sum far inside 64 bits.
const (
	maxAmount        = 10_000_000_000
	maxSmallestUnits = 100_000_000_000_000
	maxMeasure       = 1e18
)

func asString(text []byte) string { return unsafe.String(unsafe.SliceData(text), len(text)) }

// wholeAmount is 1 for an optional field that is absent.
func (d *reader) wholeAmount(f *field) int64 {
	text := d.wholeNumeral(f)
	if len(text) == 0 || !f.required && &text[0] == &unset.Text[0] {
		return 1
	}
	n, err := strconv.ParseInt(asString(text), 10, 64)
	if err != nil {
		n, err = f.parseDecimal(text, 0)
		if err == nil && f.isFirstReader() {
			d.fail("%s is not a whole number"+updateHint, f.label)
		}
	}
	if err != nil || n > maxAmount || n < -maxAmount {
		d.fail("%s is not a whole number within %d of zero", f.label, int64(maxAmount))
	}
	return n
}

func (d *reader) wholeNumeral(f *field) []byte {
	if f.isEarlierReader() || isUsual(f.first) {
		return d.readID(f)
	}
	return d.numeral(f)
}

func (m manner) parseDecimal(text []byte, scale int) (int64, error) {
	if m.isEarlierReader() {
		return decimal.Parse(text, scale)
	}
	return decimal.ParseNoisy(text, scale)
}

// numeral returns the text of a field that may be any number, or nil.
func (d *reader) numeral(f *field) []byte {
	v := d.lookup(f)
	if v != nil && v.Type == format.Fraction {
		return v.Text
	}
	return d.idOf(f, v)
}

// decimalAmount is in the smallest unit, and is 0 for an optional field that is absent.
func (d *reader) decimalAmount(f *field, scale int) int64 {
	text := d.numeral(f)
	if len(text) == 0 {
		return 0
	}
	n, err := f.parseDecimal(text, scale)
	unit := decimal.Unit(scale)
	most := min(maxAmount, maxSmallestUnits/unit)
	switch {
	case errors.Is(err, decimal.ErrScale):
		d.fail("%s has more digits after the point than scale: %d allows", f.label, scale)
	case errors.Is(err, decimal.ErrSyntax):
		d.fail("%s %w", f.label, err)
	case err != nil || max(n, -n) > most*unit:
		d.fail("%s is not within %d of zero", f.label, most)
	}
	return n
}

// measure reads a histogram's amount. A scale only checks its digits.
func (d *reader) measure(f *field, scale int) (_ float64, present bool) {
	text := d.numeral(f)
	if len(text) == 0 {
		return 0, false
	}
	if scale > 0 {
		d.decimalAmount(f, scale)
	}
	x, err := strconv.ParseFloat(asString(bytes.TrimSpace(text)), 64)
	switch {
	case errors.Is(err, strconv.ErrSyntax) || math.IsNaN(x):
		d.fail("%s %w", f.label, decimal.ErrSyntax)
	case math.Abs(x) > maxMeasure:
		d.fail("%s is not within %g of zero", f.label, maxMeasure)
	}
	return x, true
}
