package schema

import (
	"strings"
	"testing"

	"github.com/headcount/headcount/internal/format"
)

func TestTheFilesThatConfluentKnowsNeedNoReference(t *testing.T) {
	files := []string{"confluent/meta", "confluent/type/decimal", "confluent/type/variant"}
	for name := range strings.FieldsSeq(`calendar_period color date datetime dayofweek decimal expr fraction interval latlng money month
		phone_number postal_address quaternion timeofday`) {
		files = append(files, "google/type/"+name)
	}
	for name := range strings.FieldsSeq("any api descriptor duration empty field_mask source_context struct timestamp type wrappers") {
		files = append(files, "google/protobuf/"+name)
	}
	formerly := 0
	for _, file := range files {
		text := &Text{Type: Protobuf, Source: `syntax = "proto3"; import "` + file + `.proto"; message A {}`}
		if _, err := text.Compile(format.Latest); err != nil {
			t.Error(err)
		}
		if _, err := text.Compile(format.Former); err == nil {
			formerly++
		}
	}
	if formerly != 15 {
		t.Errorf("the former edition knows %d files", formerly)
	}
}

// These have the same fields. In each, the tag PII is on who.email, cards, notes and blob, and on the number age.
var tagged = []Text{
	{Type: Avro, Source: `{"type":"record","name":"Event","namespace":"shop","fields":[{"name":"email","type":"string"},
		{"name":"who","type":["null",{"type":"record","name":"Who","fields":[{"name":"id","type":"string"},
			{"name":"email","type":["null","string"],"confluent:tags":["PII"]},{"name":"friend","type":["null","Who"]},
			{"name":"age","type":"int","confluent:tags":["PII"]}]}]},
		{"name":"others","type":{"type":"array","items":"Who"}},
		{"name":"cards","type":{"type":"array","items":"string"},"confluent:tags":["PII"]},
		{"name":"notes","type":{"type":"map","values":"string"},"confluent:tags":["OTHER","PII"]},
		{"name":"blob","type":"bytes","confluent:tags":["PII"]},{"name":"page","type":"string","confluent:tags":["PUBLIC"]}]}`},
	{Type: Protobuf, Source: `syntax = "proto3"; package shop; import "confluent/meta.proto"; import "google/protobuf/wrappers.proto";
		message Event { string email = 1; Who who = 2; repeated Who others = 3;
			repeated string cards = 4 [(confluent.field_meta).tags = "PII"];
			map<string, string> notes = 5 [(confluent.field_meta) = {tags: ["OTHER", "PII"]}];
			bytes blob = 6 [(confluent.field_meta).tags = "PII"];
			string page = 7 [(confluent.field_meta) = {tags: ["PUBLIC"], rules: [{name: "a", expr: "true"}]}]; }
		message Who { string id = 1; google.protobuf.StringValue email = 2 [(confluent.field_meta).tags = "PII"]; Who friend = 3;
			int32 age = 4 [(confluent.field_meta).tags = "PII"]; }`},
	{Type: JSON, Source: `{"type":"object","properties":{"email":{"type":"string"},"who":{"oneOf":[{"type":"null"},{"$ref":"who.json"}]},
		"others":{"type":"array","items":{"$ref":"who.json#"}},"cards":{"type":"array","items":{"type":"string"},"confluent:tags":["PII"]},
		"notes":{"type":"object","additionalProperties":{"type":"string"},"confluent:tags":["OTHER","PII"]},
		"blob":{"$ref":"#/$defs/secret"},"page":{"type":"string","confluent:tags":["PUBLIC"]}},
		"$defs":{"secret":{"type":"string","confluent:tags":["PII"]}}}`,
		References: []format.Reference{{Name: "https://example.com/who.json", Text: `{"type":"object","properties":{"id":{"type":"string"},
			"email":{"type":["null","string"],"confluent:tags":["PII"]},"friend":{"$ref":"#"},
			"age":{"type":"integer","confluent:tags":["PII"]}}}`}}},
}

func isEncrypted(t *testing.T, text Text, e Encryption, path string) bool {
	t.Helper()
	text.Encryption = &e
	compiled := Compile(Name{ID: 1}, &text, format.Latest)
	s, _, err := compiled.Open([]byte{0, 0, 0, 0, 1, 0}, nil)
	if err != nil {
		t.Fatal(err)
	}
	return compiled.CheckPlain(s, []format.Path{strings.Split(path, ".")}) != nil
}

func TestWhichFieldsAreEncrypted(t *testing.T) {
	for _, c := range []struct {
		Encryption
		encrypted, plain string
	}{
		{Encryption{Tags: []string{"PII"}}, "who.email WHO.Email who.friend.friend.email others.email cards notes.a notes blob.inner who",
			"email who.id who.friend.id who.age others.id page absent who.absent"},
		{Encryption{Tags: []string{"NONE"}, Names: []string{"**.id", "*.pa?e", "shop.*.page"}},
			"who.id others.id page", "email who.email cards"},
		{Encryption{Tags: []string{"NONE"}, Names: []string{"*.id", "page"}}, "", "who.id page"},
		{Encryption{AllTexts: true}, "email page who.id", "who.age absent"},
		{Encryption{Payload: true}, "who.age absent", ""},
	} {
		for _, text := range tagged {
			for want, paths := range map[bool]string{true: c.encrypted, false: c.plain} {
				for path := range strings.FieldsSeq(paths) {
					if isEncrypted(t, text, c.Encryption, path) != want {
						t.Errorf("%s in %s under %+v: want encrypted to be %v", path, text.Type, c.Encryption, want)
					}
				}
			}
		}
	}
	lost := Text{Type: JSON, Source: `{"properties":{"who":{"$ref":"lost.json"},"page":{}}}`}
	if e := (Encryption{Tags: []string{"PII"}}); !isEncrypted(t, lost, e, "who.id") || isEncrypted(t, lost, e, "page") {
		t.Error("only what lies behind a lost reference should be taken for encrypted")
	}
}

func FuzzJSONSchema(f *testing.F) {
	f.Add(tagged[2].Source, tagged[2].References[0].Text, "who.email", "**.id")
	f.Add(`{"$ref":"#/allOf/0","allOf":[{"$ref":"#"},{"$ref":"#/allOf/9"}]}`, "[", "a", `\[`)
	f.Fuzz(func(t *testing.T, source, reference, path, pattern string) {
		text := Text{Type: JSON, Source: source, References: []format.Reference{{Name: "who.json", Text: reference}}}
		some, all := Encryption{Tags: []string{"PII"}, Names: []string{pattern}}, Encryption{AllTexts: true}
		if isEncrypted(t, text, some, path) && !isEncrypted(t, text, all, path) {
			t.Error("a rule for every field covers less than one for some")
		}
	})
}

func FuzzNameOf(f *testing.F) {
	f.Add([]byte("\x00\x00\x00\x00\x07\x00a"), []byte{})
	f.Add([]byte("a"), []byte("\x00\x00\x00\x00\x07\x02\x02"))
	f.Add([]byte("a"), []byte("\x01sixteen bytes id"))
	f.Add([]byte("a"), []byte("\x01short"))
	f.Fuzz(func(t *testing.T, value, header []byte) {
		Header(header)
		if len(header) == 0 {
			header = nil
		}
		name, named := NameOf(value, header)
		if !named {
			return
		}
		text := &Text{Type: Protobuf, Source: `syntax = "proto3"; message A {} message B {}`}
		_, content, err := Compile(name, text, format.Latest).Open(value, header)
		if err == nil && (len(content) == len(value)) != (header != nil) {
			t.Errorf("%q is left of the value", content)
		}
	})
}
