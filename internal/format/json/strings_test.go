package json

import (
	"bytes"
	"encoding/json"
	"testing"
)

func FuzzUnquote(f *testing.F) {
	for _, seed := range []string{`"{\"a\":\"\\u00e9\"}"`, ` "[1]" `, `"a"`, `"{`, `"\"{}\""`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		got := Unquote(text)
		var inner string
		if json.Unmarshal(text, &inner) != nil {
			return
		}
		want := bytes.Trim([]byte(inner), spaces)
		if len(want) > 0 && (want[0] == '{' || want[0] == '[') && !bytes.Equal(got, want) {
			t.Fatalf("%q gives %q, want %q", text, got, want)
		}
	})
}
