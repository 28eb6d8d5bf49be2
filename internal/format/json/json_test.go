package json

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/headcount/headcount/internal/format"
)

func split(paths string) (all []format.Path) {
	for path := range strings.FieldsSeq(paths) {
		all = append(all, strings.Split(path, "."))
	}
	return all
}

// show puts a string in single quotes and a fraction after a tilde. An absent value is a dash.
func show(s *scanner, v *format.Value) string {
	if v.Type == format.Raw {
		s.Finish(v)
	}
	switch v.Type {
	case format.Absent:
		return "-"
	case format.String:
		return "'" + string(v.Text) + "'"
	case format.Fraction:
		return "~" + string(v.Text)
	}
	return string(v.Text)
}

func showAll(s *scanner, values []*format.Value) string {
	var shown []string
	for _, v := range values {
		shown = append(shown, show(s, v))
	}
	return strings.Join(shown, " ")
}

// Each record is read twice, as the second time goes by what the first has taught of its names.
func TestRead(t *testing.T) {
	for _, c := range []struct{ name, record, paths, want string }{
		{"scalars", `{"a":"x","b":-12,"c":1.0,"d":1E3,"e":true,"f":null}`, "a b c d e f g", "'x' -12 ~1.0 ~1E3 true - -"},
		{"every digit", `{"a":123456789012345678901234567890}`, "a", "123456789012345678901234567890"},
		{"containers", `{"a":[1, {"b":2}],"o":{ "b":3 }}`, "a a.b a.0 o o.b", `[1, {"b":2}] - - { "b":3 } 3`},
		{"spaces and a byte order mark", "\uFEFF {\r\n\t\"a\" : 1 , \"b\": 2 }\n", "a b", "1 2"},
		{"escapes", `{"a":"\"\\\/\t\u00e9\ud83d\ude00"}`, "a", "'\"\\/\té😀'"},
		{"half a pair", `{"a":"\ud83dx","b":"\ude00\u0041"}`, "a b", "'\uFFFDx' '\uFFFDA'"},
		{"bad UTF-8", "{\"a\":\"x\xffy\"}", "a", "'x\uFFFDy'"},
		{"an escaped name", `{"\u0061":1}`, "a", "1"},
		{"a long name", `{"a_name_of_many_letters":1,"a_name_of_many_letterz":2}`, "a_name_of_many_letters", "1"},
		{"the last wins", `{"a":1,"a":2,"b":1,"b":null}`, "a b", "2 -"},
		{"objects do not merge", `{"o":{"a":1},"o":{"b":2}}`, "o.a o.b", "- 2"},
		{"any case", `{"USER":1,"User":2}`, "user", "2"},
		{"the exact case wins", `{"user":1,"USER":2}`, "user", "1"},
		{"paths that differ in case", `{"id":1,"ID":2}`, "id ID Id", "1 2 2"},
		{"one name at two depths", `{"o":{"a":1,"p":{"a":2}},"x":{"a":3}}`, "a o.a", "- 1"},
		{"a path twice", `{"a":1}`, "a a", "1 1"},
		{"JSON in a string", `{"s":" {\"a\":{\"b\":7}}"}`, "s.a.b", "7"},
		{"broken JSON in a string", `{"s":"{\"a\":1,","t":"{\"a\":1} x"}`, "s.a t.a", "- -"},
	} {
		var f Format
		values := f.Bind(split(c.paths))
		for range 2 {
			if err := f.Read([]byte(c.record)); err != nil || showAll(&f.scanner, values) != c.want {
				t.Errorf("%s: got %s and %v, want %s", c.name, showAll(&f.scanner, values), err, c.want)
			}
		}
	}
}

func nested(depth int) string {
	return `{"a":` + strings.Repeat("[", depth-1) + strings.Repeat("]", depth-1) + "}"
}

// The words are stored with dead letters.
func TestRefusals(t *testing.T) {
	const notObject, short = "the record is not a JSON object", "invalid JSON: it ends too soon"
	for record, want := range map[string]string{
		``: notObject, ` `: notObject, `[{}]`: notObject, `"a"`: notObject, `null`: notObject,
		`{`: short, `{"a`: short, `{"a":`: short, `{"a":12345678`: short, `{"a":[1,`: short,
		`{"a":1}x`:                  "invalid JSON at byte 8",
		`{"a":1,}`:                  "invalid JSON at byte 8",
		`{"a":01,"b":2}`:            "invalid JSON at byte 7",
		`{"a":1.}`:                  "invalid JSON at byte 8",
		`{"a":NaN}`:                 "invalid JSON at byte 6",
		`{"a":tru}`:                 "invalid JSON at byte 6",
		`{"a":"\x"}`:                "invalid JSON at byte 7",
		`{"a":"\u12g4"}`:            "invalid JSON at byte 7",
		"{\"a\":\"x\ny\"}":          "invalid JSON at byte 8",
		`{"z":[1 2]}`:               "invalid JSON at byte 9",
		`{a:1}`:                     "invalid JSON at byte 2",
		nested(format.MaxDepth):     "<nil>",
		nested(format.MaxDepth + 1): "the JSON is nested more than 100 deep",
	} {
		var f Format
		f.Bind(split("a"))
		for range 2 {
			if got := fmt.Sprint(f.Read([]byte(record))); got != want {
				t.Errorf("%s: got %s, want %s", record, got, want)
			}
		}
	}
}

func TestSeveral(t *testing.T) {
	const most = 3
	for record, want := range map[string][]string{ // nil if it is refused
		`[{"a":1}, 2 ,[3]]`:       {`{"a":1}`, `2`, `[3]`},
		"\uFEFF[ ]":               {},
		`{"a":1} {"a":2}[{}]`:     {`{"a":1}`, `{"a":2}`, `{}`},
		"{\"a\":1}\r\n\n{\"a\"\n": {`{"a":1}`, `{"a"`},
		`[1,2,3,4,5,6]`:           {`1`, `2`, `3`, `4`},
		"{}\nb\nc\nd\ne\nf":       {`{}`, `b`, `c`, `d`},
		"[\n{\"a\":1}\n":          nil,
		`[{},]`:                   nil,
		"a\nb":                    nil,
		`7`:                       nil,
		``:                        nil,
	} {
		var f Format
		f.Bind(nil)
		events, ok := f.Several(nil, []byte(record), most)
		if ok != (want != nil) || !slices.EqualFunc(events, want, func(a []byte, b string) bool { return string(a) == b }) {
			t.Errorf("%q: got %q and %v, want %q", record, events, ok, want)
		}
	}
}

func TestPieces(t *testing.T) {
	for content, want := range map[string]string{
		`plain`:          `'plain' -`,
		`"quo\u0074ed"`:  `'quoted' -`,
		`"half`:          `'"half' -`,
		"\x00\x07":       `'0x0007' -`,
		`{"a":"\u00e9"}`: `'{"a":"\u00e9"}' 'é'`,
	} {
		var p Pieces
		values := p.Bind(split("key key.a"))
		p.Set([]byte("KEY"), []byte(content))
		p.Set([]byte("other"), []byte(`{"a":1}`))
		if slices.ContainsFunc(values, func(v *format.Value) bool { return v.Type == format.Raw }) {
			t.Errorf("%q: a value is left Raw", content)
		}
		if got := showAll(&p.scanner, values); got != want {
			t.Errorf("%q: got %s, want %s", content, got, want)
		}
	}
}

func TestReadDoesNotAllocate(t *testing.T) {
	var f Format
	values := f.Bind(split("type user o.page"))
	record := []byte(`{"type":"view","user":48151623,"tags":[1,"é"],"o":{"page":"/a"}}`)
	if n := testing.AllocsPerRun(100, func() { _ = f.Read(record) }); n > 0 || showAll(&f.scanner, values) != `'view' 48151623 '/a'` {
		t.Errorf("got %s after %v allocations", showAll(&f.scanner, values), n)
	}
}
