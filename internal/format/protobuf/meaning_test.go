package protobuf

import (
	"bytes"
	"errors"
	"math"
	"slices"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/headcount/headcount/internal/format"
)

const direct, indirect = true, false

var meanings = []struct {
	name   string
	record []byte
	path   string
	want   string // strings are in single quotes, and absent is empty
	direct bool
}{
	{"a JSON name", num(1, math.MinInt64), "userId", "-9223372036854775808", direct},
	{"any case", num(23, -1), "U", "18446744073709551615", direct},
	{"a high number", num(70000, -3), "far", "-3", direct},
	{"a number left out", nil, "user_id", "-0", direct},
	{"a zero", num(1, 0), "user_id", "-0", direct},
	{"an enum left out", nil, "kind", "'NONE'", direct},
	{"a boolean left out", nil, "ok", "false", direct},
	{"a string left out", nil, "page", "''", direct},
	{"an optional left out", nil, "count", "", direct},
	{"an optional zero", num(6, 0), "count", "0", direct},
	{"a message left out", nil, "child.user_id", "", direct},
	{"an empty message", sub(7), "child.user_id", "-0", direct},
	{"an alias", num(3, 1), "kind", "'VIEW'", direct},
	{"an unknown enum", num(3, 9), "kind", "9", direct},
	{"bad UTF-8", str(2, "a\xff\n"), "page", "'a\uFFFD\n'", direct},
	{"bytes of text", str(5, "0x41"), "blob", "'0x41'", direct},
	{"other bytes", str(5, "\x00\xAB"), "blob", "'0x00ab'", direct},
	{"a float", protowire.AppendFixed32([]byte{0xad, 1}, math.Float32bits(0.1)), "f", "0.1", direct},
	{"NaN", protowire.AppendFixed64([]byte{0xb1, 1}, math.Float64bits(math.NaN())), "d", "'NaN'", direct},
	{"the last value", cat(num(1, 1), num(1, 2)), "user_id", "2", direct},
	{"skipped fields", cat(num(1, 1), str(1, "x"), num(99, 1), group(98, num(1, 5))), "user_id", "1", direct},
	{"a merge", cat(sub(7, num(1, 4)), sub(7, str(2, "x"))), "child.userId", "4", indirect},
	{"a oneof's other member", num(14, 0), "text", "", direct},
	{"a oneof's loser", cat(str(11, "x"), num(14, 0)), "text", "", indirect},
	{"a oneof's winner", cat(str(11, "x"), num(14, 0)), "code", "0", indirect},
	{"a oneof starts afresh", cat(sub(12, num(1, 4)), num(14, 1), sub(12)), "other.user_id", "-0", indirect},
	{"packed and not", cat(num(8, 1), sub(8, []byte{2, 3})), "steps", "[-1,1,-2]", indirect},
	{"an empty list", sub(8), "steps", "", direct},
	{"through a list", sub(29, num(1, 1)), "list.user_id", "", direct},
	{"an empty map", nil, "tags", "", direct},
	{"a whole map", cat(sub(9, str(1, "b"), num(2, 1)), sub(9, str(1, "a")), sub(9, str(1, "b"))), "tags", `{"a":0,"b":0}`, indirect},
	{"a key's exact case", cat(sub(9, str(1, "A"), num(2, 1)), sub(9, str(1, "a"), num(2, 2))), "tags.A", "1", indirect},
	{"a key's other case", cat(sub(9, str(1, "aB"), num(2, 1)), sub(9, str(1, "Ab"), num(2, 2))), "tags.ab", "1", indirect},
	{"a key in another case", cat(sub(9, str(1, "aB"), num(2, 1)), sub(9, str(1, "b"), num(2, 2))), "tags.ab", "1", direct},
	{"a key with no message", sub(10), "kids.0.user_id", "-0", indirect},
	{"a key after its value", sub(10, sub(2, num(1, 5)), num(1, -1)), "kids.-1.userId", "5", direct},
	{"a key replaced", cat(sub(10, sub(2, num(1, 5))), sub(10)), "kids.0.user_id", "-0", indirect},
	{"a default", sub(32), "old.n", "-7", direct},
	{"a default in a oneof", sub(32), "old.a", "", direct},
	{"a required field left out", sub(32), "old.r", "", direct},
	{"a group", sub(32, group(4, num(1, 2))), "old.part.x", "2", direct},
	{"names that differ in case", sub(32, num(7, 2)), "old.id", "2", indirect},
	{"editions", sub(33, group(3), num(1, 0)), "new", `{"n":0,"bare":-0,"next":{"bare":-0}}`, indirect},
	{"a map in editions", sub(33, sub(4, str(1, "k"), sub(2, num(1, 0)))), "new.by.k.n", "0", direct},
	{"a time", sub(13, num(1, 1709769600), num(2, 123456789)), "at", "'2024-03-07T00:00:00.123456Z'", direct},
	{"a time before 1970", sub(13, num(1, -1), num(2, 999)), "at", "'1969-12-31T23:59:59Z'", direct},
	{"a time that would wrap", sub(13, num(1, 1<<58+1709769600)), "at", `{"seconds":288230377861481344,"nanos":-0}`, indirect},
	{"millis for seconds", sub(13, num(1, 1709769600000)), "at", `{"seconds":1709769600000,"nanos":-0}`, indirect},
	{"too many nanos", sub(13, num(1, 1), num(2, billion)), "at", `{"seconds":1,"nanos":1000000000}`, indirect},
	{"a duration", sub(15, num(1, 90)), "took", "90", direct},
	{"a negative duration", sub(15, num(2, -50000000)), "took", "-0.05", direct},
	{"a wrapped zero", sub(16), "boxed", "0", direct},
	{"a date", sub(19, num(1, 2024), num(2, 3), num(3, 7)), "day", "'2024-03-07'", direct},
	{"a decimal", sub(20, str(1, "\xfb\x1e"), num(3, 5)), "price", "-0.0125", direct},
	{"a whole decimal", sub(20, str(1, "\x04\xb0"), num(3, 2)), "price", "12", direct},
	{"a negative scale", sub(20, str(1, "\x07"), num(3, -2)), "price", "700", direct},
	{"a wild scale", sub(20, num(3, math.MinInt32)), "price", `{"value":"","precision":-0,"scale":-2147483648}`, indirect},
	{"a Struct", sub(17, sub(1, str(1, "a"), sub(2, sub(6, sub(1, num(4, 1)), sub(1))))), "extra.a", "[true,null]", indirect},
	{"an Any", sub(18, str(1, "x/shop.Small"), sub(2, num(1, 3))), "any", `{"@type":"x/shop.Small","n":3,"s":"","k":"NONE","b":false}`,
		indirect},
	{"a well-known Any", sub(18, str(1, "/google.protobuf.Duration"), sub(2, num(1, 3))), "any.value", "3", indirect},
	{"an unknown Any", sub(18, str(1, "x/y"), sub(2, num(1, 3))), "any", `{"type_url":"x/y","value":"0x0803"}`, indirect},
	{"JSON in a string", str(2, ` {"a":1}`), "page.a", "1", indirect},
	{"JSON in a wrapper", sub(34, str(1, `{"a":1}`)), "note.a", "1", indirect},
	{"no JSON in a string", str(2, "a"), "page.a", "", direct},
}

func TestMeanings(t *testing.T) {
	m := schema("Rich")
	for _, c := range meanings {
		t.Run(c.name, func(t *testing.T) {
			text := must(m.AppendJSON(nil, c.record))
			p := newPair(m, c.path)
			if direct := p.agree(t, c.record, text, nil); direct != c.direct {
				t.Errorf("direct is %v", direct)
			}
			got := string(p.scanned[0].Text)
			if p.scanned[0].Type == format.String {
				got = "'" + got + "'"
			}
			if got != c.want {
				t.Errorf("got %s, want %s, in %s", got, c.want, text)
			}
			checkRoundTrip(t, m, text)
		})
	}
}

func TestFaults(t *testing.T) {
	m := schema("Rich")
	for _, c := range []struct {
		record []byte
		want   error
	}{
		{str(2, "abc")[:4], errShort},
		{sub(7, sub(13, []byte{8})), errShort},
		{cat(sub(12, []byte{8}), num(14, 1)), errShort},
		{sub(37, []byte{1, 2, 3}), errShort},
		{sub(18, str(1, "/shop.Small"), str(2, "\x08")), errShort},
		{group(9)[:1], errShort},
		{[]byte{0, 0}, errMalformed},
		{[]byte{0x0f}, errMalformed},
		{[]byte{0x0c}, errMalformed},
		{[]byte{0x0b, 0x14}, errMalformed},
		{cat([]byte{8}, bytes.Repeat([]byte{0xff}, 11)), errMalformed},
	} {
		text, err := m.AppendJSON([]byte("kept"), c.record)
		if !errors.Is(err, c.want) || string(text) != "kept" {
			t.Errorf("%x: got %s and %v, want %v", c.record, text, err, c.want)
		}
		newPair(m, "page").agree(t, c.record, nil, err)
	}
}

func TestSpell(t *testing.T) {
	var speller format.Speller = schema("Rich")
	got := speller.Spell(format.Path{"KIDS", "userId", "userId", "userId"})
	if !slices.Equal(got, format.Path{"kids", "userId", "user_id", "userId"}) {
		t.Error(got)
	}
}
