package protobuf

import (
	"encoding/base64"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/types/descriptorpb"

	"github.com/headcount/headcount/internal/format"
)

func inBase64(m *message, change func(*descriptorpb.FileDescriptorProto)) string {
	file := protodesc.ToFileDescriptorProto(m.desc.ParentFile())
	change(file)
	return base64.StdEncoding.EncodeToString(must(proto.Marshal(file)))
}

func unchanged(*descriptorpb.FileDescriptorProto) {}

func TestDescriptorsMeanWhatSourceDoes(t *testing.T) {
	references := []format.Reference{
		{Name: "old.proto", Text: inBase64(schema("Old"), unchanged)},
		{Name: "new.proto", Text: inBase64(schema("New"), unchanged)},
		{Name: "google/protobuf/timestamp.proto", Text: "not read"},
	}
	s := must(must(Compile(inBase64(schema("Rich"), unchanged), references, format.Latest)).Named("shop.Rich"))
	for _, c := range meanings {
		if got := must(s.AppendJSON(nil, c.record)); !slices.Equal(got, must(schema("Rich").AppendJSON(nil, c.record))) {
			t.Errorf("%s: got %s", c.name, got)
		}
	}
}

func TestSchemaAsConfluentPrintsIt(t *testing.T) {
	const text = `syntax = "proto3"; package p;
		import "confluent/meta.proto"; import "google/type/date.proto"; import "google/type/timeofday.proto";
		message M {
		  repeated .p.M.TagsEntry tags = 1 [(confluent.field_meta) = { params: [{key: "a", value: "b"}], tags: ["PII"] }];
		  google.type.Date day = 2 [json_name = "when"];
		  message TagsEntry { option map_entry = true; string key = 1; int32 value = 2; }
		}`
	own := format.Reference{Name: "google/type/date.proto", Text: `syntax = "proto3"; package google.type; message Date { bool iso = 1; }`}
	s := must(must(Compile(text, []format.Reference{own}, format.Latest)).Named(""))
	record := must(s.Encode([]byte(`{"tags":{"a":1},"when":{"iso":true}}`)))
	if got := string(must(s.AppendJSON(nil, record))); got != `{"tags":{"a":1},"day":{"iso":true}}` {
		t.Error(got)
	}
}

func TestSchemaErrors(t *testing.T) {
	clash := inBase64(schema("Old"), func(f *descriptorpb.FileDescriptorProto) { f.MessageType[0].Field[1].Number = new(int32(1)) })
	for _, c := range [][3]string{
		{"", "", "schema is empty"},
		{"abcd", "", "neither .proto source nor"},
		{"message {", "", "schema:1:9"},
		{`import "a.proto";`, "", `"a.proto" is missing`},
		{"message A { optional B b = 1; }", "", "schema:1:22"},
		{clash, "", "conflicting fields"},
		{"enum E { A = 0; }", "", "declares no message"},
		{"package p; message A {} message B {}", "", "name one of p.A, p.B"},
		{"message A {}", "B", `no message "B", only A`},
	} {
		file, err := Compile(c[0], nil, format.Latest)
		if err == nil {
			_, err = file.Named(c[1])
		}
		if err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%s: got %v, want %s", c[0], err, c[2])
		}
	}
}

func TestImports(t *testing.T) {
	if got := must(Imports(richSource)); !slices.Equal(got, []string{"old.proto", "new.proto"}) {
		t.Error(got)
	}
}

func TestIndexed(t *testing.T) {
	source := must(Compile(`syntax = "proto3"; message A {} message B { map<string, string> m = 1; message C {} message D {} }`,
		nil, format.Latest))
	descriptor := must(Compile(inBase64(source.top[0], unchanged), nil, format.Latest))
	for _, c := range []struct {
		file          *File
		indexes, want string
	}{
		{source, "\x00", "A"}, {source, "\x02\x00", "A"}, {source, "\x02\x02", "B"},
		{source, "\x04\x02\x00", "B.C"}, {source, "\x04\x02\x02", "B.D"}, {source, "\x04\x02\x04", "B.D"},
		{descriptor, "\x04\x02\x00", ""}, {descriptor, "\x04\x02\x02", "B.C"}, {descriptor, "\x04\x02\x04", "B.D"},
		{source, "\x01", ""}, {source, "\x02\x01", ""}, {source, "\x02\x04", ""}, {source, "\xfe\xff\xff\x7f", ""},
	} {
		b := []byte(c.indexes + "rest")
		s, record, err := c.file.Indexed(b)
		if c.want == "" && err == nil || c.want != "" && (s != must(c.file.Named(c.want)) || string(record) != "rest") {
			t.Errorf("%x: got %q and %v, want %q", c.indexes, record, err, c.want)
		}
		if testing.AllocsPerRun(10, func() { _, _, _ = c.file.Indexed(b) }) > 0 {
			t.Errorf("%x: it allocates", c.indexes)
		}
	}
}
