package input

import (
	"bytes"
	"encoding/json"
	"errors"
	"math/big"
	"reflect"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/headcount/headcount/internal/format"
)

func TestARefusalNamesTheField(t *testing.T) {
	event, err := Parse([]byte("\uFEFF" + `{"a":1,"a":[0,{"b":null}]}`))
	if err != nil {
		t.Fatal(err)
	}
	for want, v := range map[string]*Value{
		`the event is odd`:          event,
		`the field "c" is odd`:      event.Child("c"),
		`the field "a[1].b" is odd`: event.Children[1].Children[1].Children[0],
	} {
		if got := v.Refuse("is odd").Error(); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestSeconds(t *testing.T) {
	for _, c := range [][3]string{
		{time.RFC3339Nano, "2024-03-07t11:00:00.5+01:00", "3419611201/2"},
		{time.RFC3339Nano, "1969-12-31T23:59:59.75Z", "-1/4"},
		{time.RFC3339Nano, "10000-01-01T00:00:00Z", "253402300800/1"},
		{time.RFC3339Nano, "2024-03-07T10:00:00.0000000001Z", ""},
		{time.DateOnly, "2100-02-29", ""},
		{time.TimeOnly, "10:00:00", "36000/1"},
	} {
		if got := Seconds(c[0], c[1]); (got == nil) != (c[2] == "") || got != nil && got.String() != c[2] {
			t.Errorf("%s: got %v, want %q", c[1], got, c[2])
		}
	}
}

// plain returns what encoding/json makes of the same text.
func plain(v *Value) any {
	items, members := []any{}, map[string]any{}
	for _, child := range v.Children {
		value := plain(child)
		items = append(items, value)
		members[child.Name] = value
	}
	return map[format.Type]any{
		format.String: v.Text, format.Fraction: json.Number(v.Text), format.Boolean: v.Text == "true",
		format.Array: items, format.Object: members,
	}[v.Type]
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{`{"a":[1.50,"\u00e9",true,null,{}],"b":1,"b":[]}`, `{} {}`, `{"a"}`, "\"\xff\"", ``} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, event []byte) {
		got, err := Parse(event)
		event = bytes.TrimPrefix(event, []byte("\uFEFF"))
		if valid := json.Valid(event) && utf8.Valid(event); valid != (err == nil) && !errors.Is(err, format.ErrDepth) {
			t.Fatalf("%q: got %v", event, err)
		}
		if err != nil {
			return
		}
		var want any
		oracle := json.NewDecoder(bytes.NewReader(event))
		oracle.UseNumber()
		if err := oracle.Decode(&want); err != nil || !reflect.DeepEqual(plain(got), want) {
			t.Fatalf("%q: got %v, want %v, %v", event, plain(got), want, err)
		}
	})
}

func checkInteger[T int32 | int64 | uint32 | uint64](t *testing.T, x *big.Rat) {
	var want T
	fits := json.Unmarshal([]byte(x.RatString()), &want) == nil
	if got, ok := Integer[T](x); ok != fits || ok && got != want {
		t.Fatalf("%v as %T: got %v, %v", x, got, got, ok)
	}
}

func FuzzNumbersLoseNothing(f *testing.F) {
	const seeds = `0 -0 7.0 1e3 1.5 -1 -1.28 1.28 0.001 -2147483648 -2147483649 2147483648 4294967296 9007199254740993
		-9223372036854775808 -9223372036854775809 9223372036854775808 18446744073709551615 18446744073709551616 1e999 1e-999`
	for seed := range strings.FieldsSeq(seeds) {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		x := Number(text)
		if x == nil {
			return
		}
		checkInteger[int32](t, x)
		checkInteger[int64](t, x)
		checkInteger[uint32](t, x)
		checkInteger[uint64](t, x)
		if unscaled, _, ok := Decimal(x, 2, 4); ok {
			printed, _ := format.AppendDecimal(nil, unscaled, 2)
			if back, _ := new(big.Rat).SetString(string(printed)); back.Cmp(x) != 0 || len(unscaled) < 4 {
				t.Fatalf("%s as a decimal is %x", text, unscaled)
			}
		}
		if id, isID := Integer[int64](x); isID && text == strconv.FormatInt(id, 10) && id%10 != 0 {
			if got, ok := Float(text, 64); ok != (strconv.FormatFloat(float64(id), 'f', 0, 64) == text) {
				t.Fatalf("%s as a float: got %v, %v", text, got, ok)
			}
		}
	})
}
