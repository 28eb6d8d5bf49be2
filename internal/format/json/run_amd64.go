package json

import (
	"unsafe"

	"golang.org/x/sys/cpu"

	"github.com/headcount/headcount/internal/format"
)

// hasVectors is a variable so that tests can hold the two runs against each other.
var hasVectors = cpu.X86.HasAVX2 && cpu.X86.HasBMI1

const pageBytes = 4096

// run is runPortably, except that it may stop sooner. A vector reads past what it needs. As in Go's own library,
// that is harmless within the page of the text's last byte, so only a text that ends near a page's end is cut short.
func run(at *step, b []byte, i int, finds []find) (_ *step, end, found int) {
	limit := len(b)
	if uintptr(unsafe.Pointer(&b[limit-1]))%pageBytes >= pageBytes-stepBytes {
		limit -= stepBytes
	}
	if hasVectors && i < limit {
		return runAVX2(at, b[:limit], i, finds)
	}
	return runPortably(at, b, i, finds)
}

// runAVX2 reads up to stepBytes past the end of b. It leaves a number with an exponent to its caller.
//
//go:noescape
func runAVX2(at *step, b []byte, i int, finds []find) (last *step, end, found int)

// escapes tells the assembly, for the byte after a backslash, the length of the escape, or 0. Its top bit marks a hex digit.
//
//nolint:unused // the assembly reads it
var escapes = func() (table [256]byte) {
	for _, c := range escapedLetters {
		table[c] = 2
	}
	table['u'] = 6
	for _, c := range "0123456789abcdefABCDEF" {
		table[c] |= 0x80
	}
	return table
}()

// The assembly can name only this package's constants.
//
//nolint:unused // the assembly reads them
const (
	typeString   = format.String
	typeRaw      = format.Raw
	typeInteger  = format.Integer
	typeFraction = format.Fraction
)
