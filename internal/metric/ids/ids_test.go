package ids

import (
	"strconv"
	"strings"
	"testing"

	"github.com/google/uuid"
)

func addEdges(f *testing.F) {
	for _, id := range []string{
		"", "0", "00", "7", "007", "+7", "-7", "7 ", "7.0", "63", "64", "/", ":", "4294967295", "4294967296", "4294967303",
		"18446744073709551615", "18446744073709551616", "18446744073709551623", "99999999999999999999", "100000000000000000000",
		strings.Repeat("x", 8<<10), "sixteen-byte-ids", "7369787465656e2d627974652d696473",
		"73697874-6565-6e2d-6279-74652d696473", "73697874-6565-6E2D-6279-74652D696473", uuid.Nil.String(),
	} {
		f.Add(id)
	}
}

func FuzzInteger(f *testing.F) {
	addEdges(f)
	f.Fuzz(func(t *testing.T, text string) {
		want, err := strconv.ParseUint(text, 10, 64)
		canonical := err == nil && strconv.FormatUint(want, 10) == text
		if got, ok := Integer(text); ok != canonical || ok && got != want {
			t.Errorf("%q: got %d, %t", text, got, ok)
		}
	})
}

func FuzzUUID(f *testing.F) {
	addEdges(f)
	const sound = "01234567-89ab-cdef-0123-456789abcdef"
	for i := range sound {
		for _, c := range "/:`gAF\x00q\x10-" {
			f.Add(sound[:i] + string(c) + sound[i+1:])
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		want, err := uuid.Parse(text)
		canonical := err == nil && want.String() == text && want != uuid.Nil
		var got [16]byte
		if ok := UUID(&got, []byte(text)); ok != canonical || ok && got != want {
			t.Errorf("%q: got %x, %t", text, got, ok)
		}
	})
}
