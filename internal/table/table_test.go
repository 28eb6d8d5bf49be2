package table

import (
	"slices"
	"strings"
	"testing"
)

func TestUsersTextStaysText(t *testing.T) {
	answer := Table{Columns: []string{"key", "n"},
		Rows: [][]any{{"=A1", -1}, {"-7", uint64(1) << 63}, {"-x,\"y\"", nil}, {"a\x1b\n", true}}}
	for format, want := range map[string]string{
		"csv": "key,n\n'=A1,-1\n-7,9223372036854775808\n\"'-x,\"\"y\"\"\",\n\"a\x1b\n\",true\n",
		"json": `[
 {"key": "=A1", "n": -1},
 {"key": "-7", "n": 9223372036854775808},
 {"key": "-x,\"y\"", "n": null},
 {"key": "a\u001b\n", "n": true}
]`,
		"table": `│ "a\x1b\n" │`,
	} {
		var got strings.Builder
		if err := answer.Write(&got, format); err != nil || !strings.Contains(got.String(), want) {
			t.Errorf("%s: %v\n got %s\nwant %s", format, err, &got, want)
		}
	}
}

func TestALongTableIsNotRuled(t *testing.T) {
	var out strings.Builder
	err := Table{Columns: []string{"a", "b"}, Rows: slices.Repeat([][]any{{1, "x\ty"}}, maxRuledRows+2)}.Write(&out, "table")
	if want := "a\tb\n" + strings.Repeat("1\t\"x\\ty\"\n", maxRuledRows+2); err != nil || out.String() != want {
		t.Errorf("%v, %.50q", err, out.String())
	}
}
