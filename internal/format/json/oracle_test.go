package json

import (
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/headcount/headcount/internal/format"
)

var oraclePaths = split("a A b id user_id a_name_of_many_letters o o.a o.ID o.o.b O.b s.a s.s.a")

func isObject(text []byte) bool {
	return json.Valid(text) && bytes.HasPrefix(bytes.TrimLeft(text, spaces), []byte("{"))
}

// mayBeDeep is true where the oracle is of no use, as it has a higher limit.
func mayBeDeep(text []byte) bool {
	return bytes.Count(text, []byte("["))+bytes.Count(text, []byte("{")) >= format.MaxDepth
}

// memberOf finds a name by encoding/json. The exact case wins, and else the last.
func memberOf(object []byte, name string) (found json.RawMessage) {
	tokens, exact := json.NewDecoder(bytes.NewReader(object)), false
	_, _ = tokens.Token()
	for tokens.More() {
		token, _ := tokens.Token()
		var value json.RawMessage
		_ = tokens.Decode(&value)
		if key := token.(string); key == name || !exact && len(key) == len(name) && strings.EqualFold(key, name) {
			found, exact = value, key == name
		}
	}
	return found
}

// oracle returns what show would of the value at a path.
func oracle(value []byte, path format.Path) string {
	var text string
	isString := len(value) > 0 && value[0] == '"' && json.Unmarshal(value, &text) == nil
	switch {
	case len(path) > 0 && isObject(value):
		return oracle(memberOf(value, path[0]), path[1:])
	case len(path) > 0 && isObject([]byte(text)):
		return oracle([]byte(text), path)
	case len(path) > 0 || value == nil || value[0] == 'n':
		return "-"
	case isString:
		return "'" + text + "'"
	case value[0] <= '9' && bytes.ContainsAny(value, ".eE"):
		return "~" + string(value)
	}
	return string(value)
}

// agree reads a record with a Format that may have learnt from others, and reports whether it is sound.
func agree(t *testing.T, f *Format, values []*format.Value, record []byte) bool {
	t.Helper()
	err := f.Read(record)
	text := bytes.TrimPrefix(record, byteOrderMark)
	if mayBeDeep(text) {
		return false
	}
	if (err == nil) != isObject(text) {
		t.Fatalf("%q: got %v, unlike encoding/json", record, err)
	}
	if err != nil {
		return false
	}
	for i, path := range oraclePaths {
		if got, want := show(&f.scanner, values[i]), oracle(text, path); got != want {
			t.Fatalf("%q at %v: got %q, want %q", record, path, got, want)
		}
	}
	return true
}

func oneOf(r *rand.Rand, choices ...string) string { return choices[r.IntN(len(choices))] }

// randomObject draws on a few names, so that repeats and rivals are common. Lengths vary, as the scanner reads by the word.
func randomObject(r *rand.Rand, depth int) string {
	space := func() string { return oneOf(r, "", "", "", "", "", " ", "\n\t") }
	var members []string
	for range r.IntN(6) {
		name := oneOf(r, "a", "A", "b", "id", "ID", "o", "o", "O", "s", `\u0061`, "user_id", "user_ix", "a_name_of_many_letters", "é", "")
		members = append(members, space()+`"`+name+`"`+space()+":"+space()+randomValue(r, depth)+space())
	}
	return "{" + strings.Join(members, ",") + space() + "}"
}

func randomValue(r *rand.Rand, depth int) string {
	switch choice := r.IntN(8); {
	case choice < 2 && depth > 0:
		return randomObject(r, depth-1)
	case choice == 2 && depth > 0:
		quoted, _ := json.Marshal(randomObject(r, depth-1))
		return string(quoted)
	case choice == 3 && depth > 0:
		return "[" + randomValue(r, depth-1) + oneOf(r, "", ", null") + "]"
	case choice < 6:
		odd := oneOf(r, "", "", "", "", `\"`, `\\`, `\n`, "é", "\xff", `\ud83d\ude00`, `\ud83d`, "}", "\x7f")
		return `"` + strings.Repeat("x", r.IntN(18)) + odd + strings.Repeat("y", r.IntN(3)) + `"`
	case choice == 6:
		return "12345678901234567890"[:1+r.IntN(20)]
	}
	return oneOf(r, "0", "-0", "-17", "0.5", "1e9", "-2.5E-3", "true", "false", "null", "[]")
}

// damage cuts a record short, or drops, adds or replaces a byte.
func damage(r *rand.Rand, record string) string {
	at := r.IntN(len(record))
	if r.IntN(5) == 0 {
		return record[:at]
	}
	return record[:at] + oneOf(r, "", `"`, `\`, ",", ":", "{", "}", "]", "0", "-", ".", "e", " ", "\x00", "\x1f") + record[at+r.IntN(2):]
}

func TestRandomRecordsAreReadAsEncodingJSONDoes(t *testing.T) {
	const records = 4000
	r := rand.New(rand.NewPCG(1, 2))
	var f Format
	values, sound := f.Bind(oraclePaths), 0
	for range records {
		record := randomObject(r, 3)
		if agree(t, &f, values, []byte(record)) {
			sound++
		}
		agree(t, &f, values, []byte(damage(r, record)))
	}
	if sound < records*9/10 {
		t.Errorf("only %d records were compared", sound)
	}
}

// FuzzRead takes two records, as what the scanner has learnt from the first must not change how it reads the second.
func FuzzRead(f *testing.F) {
	r := rand.New(rand.NewPCG(3, 4))
	for range 20 {
		record := randomObject(r, 2)
		f.Add([]byte(record), []byte(damage(r, record)))
	}
	f.Add([]byte(`{}`), []byte(` [{"a":[1]}, 2,"]"]`))
	f.Fuzz(func(t *testing.T, first, second []byte) {
		var scanner Format
		values := scanner.Bind(oraclePaths)
		agree(t, &scanner, values, first)
		agree(t, &scanner, values, second)
		var want []json.RawMessage
		if json.Unmarshal(second, &want) != nil || want == nil || mayBeDeep(second) {
			return
		}
		got, ok := scanner.Several(nil, second, len(want))
		if !ok || !slices.EqualFunc(got, want, func(a []byte, b json.RawMessage) bool { return bytes.Equal(a, b) }) {
			t.Fatalf("%q: Several gives %q", second, got)
		}
	})
}
