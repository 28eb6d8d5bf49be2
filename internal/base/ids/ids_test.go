package ids

import (
	"strconv"
	"testing"

	"github.com/google/uuid"
)

func FuzzInteger(f *testing.F) {
	for _, id := range []string{
		"", "0", "00", "7", "007", "+7", "-7", "7 ", "7.0", "/", ":", "4294967296",
		"18446744073709551615", "18446744073709551616", "18446744073709551623", "99999999999999999999", "100000000000000000000",
	} {
		f.Add(id)
	}
	f.Fuzz(func(t *testing.T, text string) {
		want, err := strconv.ParseUint(text, 10, 64)
		canonical := err == nil && strconv.FormatUint(want, 10) == text
		if got, ok := Integer(text); ok != canonical || ok && got != want {
			t.Errorf("%q: got %d, %t", text, got, ok)
		}
	})
}

func FuzzUUID(f *testing.F) {
	f.Add(uuid.Nil.String())
	f.Add("0123456789abcdef0123456789abcdef")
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
