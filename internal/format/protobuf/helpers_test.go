package protobuf

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/headcount/headcount/internal/format"
	"github.com/headcount/headcount/internal/format/json"
)

const richSource = `syntax = "proto3"; package shop;
import "google/protobuf/timestamp.proto"; import "google/protobuf/duration.proto"; import "google/protobuf/wrappers.proto";
import "google/protobuf/struct.proto"; import "google/protobuf/any.proto"; import "google/type/date.proto";
import "confluent/type/decimal.proto"; import "old.proto"; import "new.proto";
enum Kind { option allow_alias = true; NONE = 0; VIEW = 1; LOOK = 1; BELOW = -2; }
message Rich {
  int64 user_id = 1; string page = 2; Kind kind = 3; bool ok = 4; bytes blob = 5; optional int32 count = 6;
  Rich child = 7; repeated sint32 steps = 8; map<string, int64> tags = 9; map<int32, Rich> kids = 10;
  oneof choice { string text = 11; Rich other = 12; uint32 code = 14; }
  google.protobuf.Timestamp at = 13; google.protobuf.Duration took = 15; google.protobuf.Int64Value boxed = 16;
  google.protobuf.Struct extra = 17; google.protobuf.Any any = 18; google.type.Date day = 19; confluent.type.Decimal price = 20;
  float f = 21; double d = 22; uint64 u = 23; sint64 s = 24; fixed32 fx = 25; sfixed32 sf = 26; fixed64 fy = 27; sfixed64 sg = 28;
  repeated Rich list = 29; repeated Kind kinds = 30; repeated string words = 31; Old old = 32; New new = 33;
  google.protobuf.StringValue note = 34; google.protobuf.Value value = 35; map<string, google.protobuf.Timestamp> times = 36;
  repeated float fs = 37; map<bool, string> flags = 38; int32 far = 70000;
}
message Small { int32 n = 1; string s = 2; Kind k = 3; bool b = 4; }`

var richReferences = []format.Reference{
	{Name: "old.proto", Text: `syntax = "proto2"; package shop;
		message Old {
		  optional sint32 n = 1 [default = -7]; optional string s = 2 [default = "hi"]; required int32 r = 3;
		  optional group Part = 4 { optional int32 x = 1; } repeated group Item = 5 { optional int32 y = 1; }
		  optional int32 id = 6; optional int32 ID = 7; oneof o { int32 a = 8 [default = 3]; int32 b = 9; }
		}`},
	{Name: "new.proto", Text: `edition = "2023"; package shop; option features.message_encoding = DELIMITED;
		message New { int32 n = 1; int32 bare = 2 [features.field_presence = IMPLICIT]; New next = 3; map<string, New> by = 4; }`},
}

var rich = must(Compile(richSource, richReferences, format.Latest))

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func schema(name string) *message { return must(rich.Named(name)).(*message) }

func num(number protowire.Number, v int64) []byte {
	return protowire.AppendVarint(protowire.AppendTag(nil, number, protowire.VarintType), uint64(v))
}

func sub(number protowire.Number, fields ...[]byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(nil, number, protowire.BytesType), cat(fields...))
}

func group(number protowire.Number, fields ...[]byte) []byte {
	return protowire.AppendGroup(protowire.AppendTag(nil, number, protowire.StartGroupType), number, cat(fields...))
}

func str(number protowire.Number, s string) []byte { return sub(number, []byte(s)) }
func cat(fields ...[]byte) []byte                  { return slices.Concat(fields...) }

// pair reads some paths both ways. It lasts from record to record, so that what one leaves behind would show.
type pair struct {
	m               *message
	paths           []format.Path
	picker          format.Picker
	scanner         json.Format
	picked, scanned []*format.Value
}

func newPair(m *message, paths ...string) *pair {
	p := &pair{m: m}
	var spelled []format.Path
	for _, path := range paths {
		p.paths = append(p.paths, strings.Split(path, "."))
		p.picked = append(p.picked, new(format.Value))
		spelled = append(spelled, m.Spell(strings.Split(path, ".")))
	}
	p.picker, p.scanned = m.NewPicker(p.paths, p.picked), p.scanner.Bind(spelled)
	return p
}

// agree takes a record and what AppendJSON made of it, and tells whether Pick was direct.
func (p *pair) agree(t *testing.T, record, text []byte, refusal error) bool {
	t.Helper()
	for _, v := range p.picked {
		*v = format.Value{}
	}
	err := p.picker.Pick(record)
	direct := !errors.Is(err, format.ErrIndirect)
	if direct && !errors.Is(err, refusal) {
		t.Fatalf("%x: Pick says %v, and AppendJSON %v", record, err, refusal)
	}
	if refusal != nil {
		return direct
	}
	if err := p.scanner.Read(text); err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	for i, want := range p.scanned {
		if want.Type == format.Raw {
			p.scanner.Finish(want)
		}
		got := asInJSON(*p.picked[i])
		same := got.Type == want.Type && (got.Type == format.Absent || bytes.Equal(got.Text, want.Text))
		if direct && !same {
			t.Fatalf("%x at %v: picked %q of type %d, but the JSON is %s", record, p.paths[i], got.Text, got.Type, text)
		}
	}
	return direct
}

func asInJSON(v format.Value) format.Value {
	switch v.Type {
	case format.Moment:
		return format.Value{Text: format.AppendTime(nil, v.Micros()), Type: format.String}
	case format.Unset:
		return format.Value{Text: []byte(format.UnsetInJSON), Type: format.Integer}
	}
	return v
}

func checkRoundTrip(t *testing.T, m *message, text []byte) {
	t.Helper()
	record, err := m.Encode(text)
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	if again := must(m.AppendJSON(nil, record)); !bytes.Equal(again, text) {
		t.Fatalf("%s\ncame back as\n%s", text, again)
	}
}
