package tsv

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/headcount/headcount/internal/format"
	jsonformat "github.com/headcount/headcount/internal/format/json"
)

func mustNew(t testing.TB, columns ...string) format.Schema {
	s, err := New(columns)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func newPicker(s format.Schema, paths ...format.Path) (format.Picker, []format.Value) {
	values := make([]format.Value, len(paths))
	pointers := make([]*format.Value, len(paths))
	for i := range values {
		pointers[i] = &values[i]
	}
	return s.NewPicker(paths, pointers), values
}

func outcome(text []byte, err error) string {
	if err != nil {
		return err.Error()
	}
	return string(text)
}

func TestNewRefusesBadColumns(t *testing.T) {
	for want, columns := range map[string][]string{
		"there are no columns":               nil,
		"column 2 has no name":               {"a", ""},
		`columns 1 and 3 are both named "a"`: {"a", "-", "a"},
	} {
		if _, err := New(columns); outcome(nil, err) != want {
			t.Errorf("%q gives %v, want %s", columns, err, want)
		}
	}
}

func TestAppendJSON(t *testing.T) {
	s := mustNew(t, "a", "b.c", "d")
	for line, want := range map[string]string{
		"7\t\"x\"\t\\n":  `>{"a":"7","b.c":"\"x\"","d":"\\n"}`,
		"\t\\N\t \xff":   ">{\"d\":\" \uFFFD\"}",
		"\t\t":           ">{}",
		"":               "the number of cells is 1, but the number of columns is 3",
		"\"a\tb\"\tc\td": "the number of cells is 4, but the number of columns is 3",
	} {
		if got := outcome(s.AppendJSON([]byte(">"), []byte(line))); got != want {
			t.Errorf("%q gives %s, want %s", line, got, want)
		}
	}
}

func TestTheLimitOnJSONHoldsForPickToo(t *testing.T) {
	s := mustNew(t, "a")
	line := make([]byte, format.MaxJSONBytes/6)
	if _, err := s.AppendJSON(nil, line); !errors.Is(err, format.ErrJSONSize) {
		t.Error(err)
	}
	if err := s.NewPicker(nil, nil).Pick(line); !errors.Is(err, format.ErrIndirect) {
		t.Error(err)
	}
}

func TestEncode(t *testing.T) {
	s := mustNew(t, "a", "b.c", "d", "D")
	for event, want := range map[string]string{
		`{}`: "\t\t\t",
		`{"A": 12345678901234567890, "b.c": true, "d": null, "D": "\u00e9"}`: "12345678901234567890\ttrue\t\té",
		"{\"d\": {\"x\":\n[1.50, \"<\\t\"]}}":                                "\t\t{\"x\":[1.50,\"<\\t\"]}\t",
		`{"a": 1, "A": 2, "B.c": 3, "b.C": 4}`:                               "1\t4\t\t",

		`{"b": {"c": 1}}`: `the field "b" is not a column`,
		`{"a": "x\ty"}`:   `the field "a" has a tab or a line end, which a cell cannot hold`,
		`{"a": "x\n"}`:    `the field "a" has a tab or a line end, which a cell cannot hold`,
		`{"a": "x\r"}`:    `the field "a" has a tab or a line end, which a cell cannot hold`,
		`null`:            "the event is not a JSON object",
		`{"a": 1} {}`:     "the event is not a JSON object",
		`{"a": 1`:         "the event is not a JSON object",
	} {
		if got := outcome(s.Encode([]byte(event))); got != want {
			t.Errorf("%s gives %q, want %q", event, got, want)
		}
	}
}

// wide returns a picker of ten columns in 131, and a line in which most cells are empty and a few are long.
func wide(t testing.TB) (format.Picker, []format.Value, []byte) {
	columns := make([]string, 131)
	cells := make([]string, len(columns))
	var paths []format.Path
	for i := range columns {
		columns[i] = fmt.Sprint("c", i)
		if i%13 == 0 && i > 0 {
			paths = append(paths, format.Path{columns[i]})
			cells[i] = columns[i]
		} else if i%3 == 0 {
			cells[i] = strings.Repeat("x", i%60)
		}
	}
	p, values := newPicker(mustNew(t, columns...), paths...)
	return p, values, []byte(strings.Join(cells, "\t"))
}

func TestPickDoesNotAllocate(t *testing.T) {
	p, values, line := wide(t)
	if n := testing.AllocsPerRun(100, func() { _ = p.Pick(line) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
	for i, v := range values {
		if want := fmt.Sprint("c", 13*(i+1)); string(v.Text) != want {
			t.Errorf("got %q, want %s", v.Text, want)
		}
	}
}

func BenchmarkPick(b *testing.B) {
	p, _, line := wide(b)
	b.SetBytes(int64(len(line)))
	for b.Loop() {
		_ = p.Pick(line)
	}
}

var (
	fuzzColumns = []string{"id", "ID", "Id", "x", "y", `"z"`, "a.b", "w", "data"}
	fuzzPaths   = []format.Path{{"id"}, {"iD"}, {"id"}, {"A.B"}, {"a", "b"}, {"none"}, {"data"}, {"DATA", "k"}}
)

func FuzzLines(f *testing.F) {
	for _, line := range []string{
		"", "\t\t\t\t\t\t\t\t", "1\t2\t3\t\t\t\t4\t\t5", "\\N\t2\t3\tlonger than a word\t\x89\x08\t\"\t\xff\xfe\t\t[1]",
		"\t2\t\t\t\t\t{}\t\t {\"k\":1}", "1\t\t\t\t\t\t\t\t\t",
	} {
		f.Add(line)
	}
	s := mustNew(f, fuzzColumns...)
	p, values := newPicker(s, fuzzPaths...)
	f.Fuzz(func(t *testing.T, line string) {
		clear(values)
		text, err := s.AppendJSON(nil, []byte(line))
		pickErr := p.Pick([]byte(line))
		cells := strings.Split(line, "\t")
		if len(cells) != len(fuzzColumns) {
			if err == nil || outcome(nil, pickErr) != err.Error() {
				t.Fatalf("AppendJSON says %v, and Pick %v", err, pickErr)
			}
			return
		}
		want := present(cells)
		var got map[string]string
		if err := errors.Join(err, json.Unmarshal(text, &got)); err != nil || !maps.Equal(got, want) {
			t.Fatalf("got %s, want %q: %v", text, want, err)
		}
		if strings.HasPrefix(strings.TrimLeft(want["data"], " \r\n"), "{") {
			if !errors.Is(pickErr, format.ErrIndirect) {
				t.Fatalf("Pick says %v of a path into JSON", pickErr)
			}
		} else if pickErr != nil || !slices.EqualFunc(values, readAsJSON(t, text), sameValue) {
			t.Fatalf("Pick gives %v of %s: %v", values, text, pickErr)
		}
		if strings.ContainsAny(line, "\r\n") {
			return
		}
		again, err := s.Encode(text)
		if err != nil || !maps.Equal(present(strings.Split(string(again), "\t")), want) {
			t.Fatalf("Encode gives %q of %s: %v", again, text, err)
		}
	})
}

func present(cells []string) map[string]string {
	byName := map[string]string{}
	for i, cell := range cells {
		if cell != "" && cell != `\N` {
			byName[fuzzColumns[i]] = string([]rune(cell))
		}
	}
	return byName
}

func readAsJSON(t *testing.T, text []byte) (values []format.Value) {
	var reader jsonformat.Format
	bound := reader.Bind(fuzzPaths)
	if err := reader.Read(text); err != nil {
		t.Fatal(err)
	}
	for _, v := range bound {
		if v.Type == format.Raw {
			reader.Finish(v)
		}
		values = append(values, *v)
	}
	return values
}

func sameValue(a, b format.Value) bool { return a.Type == b.Type && bytes.Equal(a.Text, b.Text) }
