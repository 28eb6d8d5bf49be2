package avro

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/headcount/headcount/internal/format"
)

func compile(t testing.TB, text string, references ...format.Reference) *schema {
	t.Helper()
	s, err := Compile(text, references, format.Latest)
	if err != nil {
		t.Fatal(err)
	}
	return s.(*schema)
}

// recordOf returns the schema of a record whose only field is v.
func recordOf(typ string) string {
	return `{"type":"record","name":"R","fields":[{"name":"v","type":` + typ + `}]}`
}

func marked(typ, logicalType string) string {
	return fmt.Sprintf(`{"type":%q,"logicalType":%q}`, typ, logicalType)
}

// raw is bytes that wire writes with no length.
type raw string

// wire writes numbers and strings as Avro does, with no schema to keep them right.
func wire(parts ...any) []byte {
	var b []byte
	for _, part := range parts {
		switch part := part.(type) {
		case int:
			b = binary.AppendVarint(b, int64(part))
		case string:
			b = append(binary.AppendVarint(b, int64(len(part))), part...)
		case raw:
			b = append(b, part...)
		default:
			b, _ = binary.Append(b, binary.LittleEndian, part)
		}
	}
	return b
}

const (
	price     = `{"type":"bytes","logicalType":"decimal","precision":30,"scale":2}`
	fixedCost = `{"type":"fixed","name":"Cost","size":4,"logicalType":"decimal","precision":9,"scale":3}`
	fixedUUID = `{"type":"fixed","name":"ID","size":16,"logicalType":"uuid"}`
	enum      = `{"type":"enum","name":"E","symbols":["view","click"]}`
	longs     = `{"type":"array","items":"long"}`
	tags      = `{"type":"map","values":["null","string"]}`
)

func TestMeanings(t *testing.T) {
	millis := marked("long", "timestamp-millis")
	for _, c := range []struct {
		typ    string
		record []byte
		want   string
	}{
		{`"null"`, nil, `null`},
		{`"boolean"`, wire(true), `true`},
		{`"int"`, wire(math.MinInt32), `-2147483648`},
		{`"long"`, wire(math.MaxInt64), `9223372036854775807`},
		{`"float"`, wire(float32(0.1)), `0.1`},
		{`"float"`, wire(float32(1 << 40)), `1099511627776`},
		{`"double"`, wire(math.Inf(-1)), `"-Infinity"`},
		{`["float","double"]`, wire(1, float64(float32(0.1))), `0.10000000149011612`},
		{`"string"`, wire("a\"\n\xff"), `"a\"\u000a` + "\ufffd" + `"`},
		{`"bytes"`, wire("né"), `"né"`},
		{`"bytes"`, wire(""), `""`},
		{`"bytes"`, wire("a\n"), `"0x610a"`},
		{`"bytes"`, wire("0xab"), `"0x30786162"`},
		{`"bytes"`, wire("0xygen"), `"0xygen"`},
		{`{"type":"fixed","name":"F","size":2}`, wire(raw("\xff\xfe")), `"0xfffe"`},
		{enum, wire(1), `"click"`},
		{`["long","string"]`, wire(1, "7"), `"7"`},
		{`["string","long"]`, wire(1, 7), `7`},
		{longs, wire(1, 5, -2, 2, 6, 7, 0), `[5,6,7]`},
		{tags, wire(1, "string", 1, "x", 0), `{"string":"x"}`},
		{`["string",` + tags + `]`, wire(1, 1, "string", 1, "x", 0), `{"string":"x"}`},
		{`["null","R"]`, wire(1, 1, 0), `{"v":{"v":null}}`},
		{millis, wire(1709805600123), `"2024-03-07T10:00:00.123Z"`},
		{millis, wire(math.MaxInt64), `"292278994-08-17T07:12:55.807Z"`},
		{millis, wire(math.MinInt64), `"-292275055-05-16T16:47:04.192Z"`},
		{millis, wire(1<<61 + 1709805600123), `"73071280-05-03T05:48:14.075Z"`}, // its microseconds wrap round to 2024
		{marked("long", "timestamp-micros"), wire(-1), `"1969-12-31T23:59:59.999999Z"`},
		{marked("long", "timestamp-nanos"), wire(-1), `"1969-12-31T23:59:59.999999Z"`},
		{marked("long", "local-timestamp-nanos"), wire(1709805600123456789), `"2024-03-07T10:00:00.123456789"`},
		{marked("int", "date"), wire(19789), `"2024-03-07"`},
		{marked("int", "time-millis"), wire(36000123), `"10:00:00.123"`},
		{marked("long", "time-micros"), wire(86400000000), `86400000000`},
		{marked("string", "date"), wire("x"), `"x"`},
		{`{"type":"int","connect.name":"io.debezium.time.Date"}`, wire(19789), `"2024-03-07"`},
		{`{"type":"long","connect.name":"io.debezium.time.MicroTimestamp"}`, wire(1), `"1970-01-01T00:00:00.000001"`},
		{`{"type":"record","name":"VariableScaleDecimal","namespace":"io.debezium.data",
			"fields":[{"name":"scale","type":"int"},{"name":"value","type":"bytes"}]}`, wire(2, "0."), `{"scale":2,"value":"MC4="}`},
		{price, wire("\xfb"), `-0.05`},
		{price, wire("\x04\xb0"), `12`},
		{price, wire("\x01\x00\x00\x00\x00\x00\x00\x00\x01"), `184467440737095516.17`},
		{fixedCost, wire(raw("\xff\xff\xfa\x24")), `-1.5`},
		{fixedUUID, wire(raw("0123456789:;<=>?")), `"30313233-3435-3637-3839-3a3b3c3d3e3f"`},
		{marked("string", "uuid"), wire("30313233-3435-3637-3839-3A3B3C3D3E3F"), `"30313233-3435-3637-3839-3a3b3c3d3e3f"`},
		{marked("string", "uuid"), wire("None"), `"None"`},
	} {
		t.Run(c.want, func(t *testing.T) {
			s := compile(t, recordOf(c.typ))
			got, err := s.AppendJSON([]byte("> "), c.record)
			if want := `> {"v":` + c.want + `}`; err != nil || string(got) != want {
				t.Fatalf("got %s, %v; want %s", got, err, want)
			}
			_ = checkPick(t, s, c.record, "v", "v.v.v", "v.string")
			checkEncodesBack(t, s, got[len("> "):])
		})
	}
}

func TestFaults(t *testing.T) {
	for _, c := range []struct {
		typ    string
		record []byte
		want   error
	}{
		{`"long"`, nil, errShort},
		{`"double"`, wire(float32(1)), errShort},
		{`"string"`, wire(math.MaxInt64, raw("a")), errShort},
		{`"string"`, wire(-1), errLength},
		{`"long"`, wire(1, 1), errTrailing},
		{`"int"`, wire(1 << 31), errNumber},
		{`"long"`, wire(raw(strings.Repeat("\xff", 9) + "\x02")), errNumber},
		{`"boolean"`, wire(1), errBoolean},
		{`["null","long"]`, wire(2), errUnion},
		{`["null","long"]`, wire(-1), errUnion},
		{enum, wire(2), errEnum},
		{longs, wire(-1, 2, 5, 0), errBlock},
		{longs, wire(math.MinInt64, 0), errItems},
		{price, wire(strings.Repeat("a", maxDecimalBytes+1)), errDecimal},
	} {
		s := compile(t, recordOf(c.typ))
		if _, err := s.AppendJSON(nil, c.record); !errors.Is(err, c.want) {
			t.Errorf("AppendJSON of %s %x: got %v, want %v", c.typ, c.record, err, c.want)
		}
		for _, path := range []string{"v.inner", "other"} {
			p, _ := newPicker(s, path)
			if err := p.Pick(c.record); !errors.Is(err, c.want) {
				t.Errorf("Pick of %s in %s %x: got %v, want %v", path, c.typ, c.record, err, c.want)
			}
		}
	}
}

func TestSingleObjectHeader(t *testing.T) {
	s := compile(t, recordOf(`"long"`))
	record, err := library(t, s).AppendSingleObject(nil, map[string]any{"v": 7})
	if err != nil {
		t.Fatal(err)
	}
	if got, err := s.AppendJSON(nil, record); string(got) != `{"v":7}` {
		t.Errorf("got %s, %v", got, err)
	}
	if err := checkPick(t, s, record, "v"); err != nil {
		t.Error(err)
	}
	if got, err := s.AppendJSON(nil, record[:2]); string(got) != `{"v":-98}` {
		t.Errorf("a datum that starts like the header: got %s, %v", got, err)
	}
	if _, err := compile(t, recordOf(`"int"`)).AppendJSON(nil, record); err == nil {
		t.Error("another schema's header was skipped")
	}
}

func TestReferences(t *testing.T) {
	kind := format.Reference{Name: "a.Kind", Text: `{"type":"enum","name":"Kind","namespace":"a","symbols":["x","y"]}`}
	user := format.Reference{Name: "a.User", Text: `{"type":"record","name":"a.User","fields":[{"name":"the-kind","type":"Kind"}]}`}
	const top = `{"type":"record","name":"b.Kind","fields":[
		{"name":"u","type":["null","a.User"]},{"name":"k","type":"a.Kind"},{"name":"next","type":["null","Kind"]}]}`
	s := compile(t, top, kind, user, kind)
	got, err := s.AppendJSON(nil, wire(1, 1, 0, 1, 0, 1, 0))
	if string(got) != `{"u":{"the-kind":"y"},"k":"x","next":{"u":null,"k":"y","next":null}}` {
		t.Fatalf("got %s, %v", got, err)
	}
	checkEncodesBack(t, s, got)
	if got, err := compile(t, `"a.User"`, kind, user).AppendJSON(nil, wire(0)); string(got) != `{"the-kind":"x"}` {
		t.Errorf("a schema that is only a name: got %s, %v", got, err)
	}
	if _, err := Compile(top, []format.Reference{user}, format.Latest); err == nil || !strings.Contains(err.Error(), `reference "a.User"`) {
		t.Errorf("a reference that lacks its own: got %v", err)
	}
	if _, err := Compile(top, nil, format.Latest); err == nil || !strings.Contains(err.Error(), "a.User") {
		t.Errorf("no references: got %v", err)
	}
}
