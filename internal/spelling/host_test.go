package spelling

import (
	"strings"
	"testing"
	"unicode/utf8"

	"golang.org/x/net/idna"
)

func FuzzHost(f *testing.F) {
	for _, seed := range []string{"Bücher.example.", "xn--bcher-kva.example", "faß.example", "a_b.example", "%ff", "[::1]"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, host string) {
		got := AppendHost(nil, []byte(host))
		if utf8.ValidString(host) && !utf8.Valid(got) {
			t.Fatalf("%q gives %q", host, got)
		}
		ascii, err := idna.Lookup.ToASCII(host)
		if err != nil || len(ascii) > 253 || !utf8.ValidString(host) || strings.Contains(ascii, "%") {
			return
		}
		if other := AppendHost(nil, []byte(ascii)); string(other) != string(got) {
			t.Fatalf("%q gives %q, but %q gives %q", host, got, ascii, other)
		}
	})
}
