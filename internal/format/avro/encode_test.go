package avro

import (
	"reflect"
	"strings"
	"testing"

	"github.com/headcount/headcount/internal/format"
)

func checkEncodesBack(t *testing.T, s *schema, event []byte) {
	t.Helper()
	record, err := s.Encode(event)
	if err != nil {
		t.Fatalf("%s: %v", event, err)
	}
	again, err := s.AppendJSON(nil, record)
	if err != nil || !reflect.DeepEqual(parseJSON(t, again), parseJSON(t, event)) {
		t.Fatalf("%s came back as %s, %v", event, again, err)
	}
}

func TestEncode(t *testing.T) {
	const user = `{"type":"record","name":"a.User","fields":[
		{"name":"id","type":"long"},{"name":"plan","type":["string","null"],"default":"free"},{"name":"age","type":["int","null"]}]}`
	millis := marked("long", "timestamp-millis")
	for _, c := range []struct{ typ, given, want string }{
		{user, `{"ID":"9007199254740993"}`, `{"id":9007199254740993,"plan":"free","age":null}`},
		{user, `{"id":1e3,"plan":null,"age":""}`, `{"id":1000,"plan":null,"age":null}`},
		{`["null",` + user + `]`, `{"a.User":{"id":1,"plan":{"string":"x"},"age":{"int":3}}}`, `{"id":1,"plan":"x","age":3}`},
		{`["string","double"]`, `1.50`, `1.5`},
		{`["null","string"]`, `""`, `""`},
		{`"string"`, `1.50`, `"1.50"`},
		{`"boolean"`, `"TRUE"`, `true`},
		{`"double"`, `0.10000000000000001`, `0.1`},
		{`"double"`, `"-0.0"`, `0`},
		{millis, `"2024-03-07T11:00:00+01:00"`, `"2024-03-07T10:00:00Z"`},
		{millis, `"1709805600000"`, `"2024-03-07T10:00:00Z"`},
		{price, `"-1.280"`, `-1.28`},
		{price, `1.28`, `1.28`},

		{user, `{}`, `the field "v.id" is missing`},
		{user, `{"id":1,"ID":2}`, `the field "v.ID" is given twice`},
		{user, `{"id":null}`, `the field "v.id" must be a whole number`},
		{`["null",` + user + `]`, `{"id":1,"name":2}`, `the field "v.name" is not in the schema`},
		{`["null",` + user + `]`, `{"id":1,"age":2147483648}`, `the field "v.age" must be a whole number of 32 bits, or null`},
		{longs, `[1,1.5]`, `the field "v[1]" must be`},
		{`"long"`, `9223372036854775808`, `the field "v" must be`},
		{`"long"`, `"007"`, `the field "v" must be`},
		{`"long"`, `1e999999999`, `the field "v" must be`},
		{`"double"`, `9007199254740993`, `the field "v" must be`},
		{`"double"`, `1e-400`, `the field "v" must be`},
		{`"float"`, `0.123456789012`, `the field "v" must be`},
		{millis, `"2024-03-07T10:00:00.0001Z"`, `the field "v" must be like 2024-03-07T10:00:00Z and no finer`},
		{millis, `"2024-03-07T10:00:00.0000000001Z"`, `the field "v" must be`},
		{marked("int", "date"), `"2023-02-29"`, `the field "v" must be`},
		{price, `1.234`, `the field "v" must be a number with at most 28 digits before the point and 2 after`},
		{fixedCost, `1000000`, `the field "v" must be`},
		{fixedUUID, `"x"`, `the field "v" must be a UUID`},
		{enum, `"Vue"`, `the field "v" must be one of view, click`},
		{`"long"`, `1}{`, `the event is not valid JSON`},
	} {
		s := compile(t, recordOf(c.typ))
		record, err := s.Encode([]byte(`{"v":` + c.given + `}`))
		if err != nil {
			if !strings.HasPrefix(err.Error(), c.want) {
				t.Errorf("%s: got %v, want %s", c.given, err, c.want)
			}
			continue
		}
		if got, _ := s.AppendJSON(nil, record); string(got) != `{"v":`+c.want+`}` {
			t.Errorf("%s: got %s, want %s", c.given, got, c.want)
		}
	}
}

func TestDefaultOfAReference(t *testing.T) {
	const inner = `{"type":"record","name":"In","fields":[{"name":"n","type":"long","default":9007199254740993}]}`
	s := compile(t, recordOf(`"In"`), format.Reference{Name: "In", Text: inner})
	if got, err := s.Encode([]byte(`{"v":{}}`)); string(got) != string(wire(9007199254740993)) {
		t.Errorf("got %x, %v", got, err)
	}
}

func TestABadDefaultStopsOnlyEncode(t *testing.T) {
	s := compile(t, recordOf(`"string","default":null`))
	if got, err := s.AppendJSON(nil, wire("a")); string(got) != `{"v":"a"}` {
		t.Errorf("got %s, %v", got, err)
	}
	if _, err := s.Encode([]byte(`{"v":"a"}`)); err == nil || !strings.Contains(err.Error(), "default") {
		t.Errorf("got %v", err)
	}
}
