package config

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestMistakesInReadingAreNamed(t *testing.T) {
	type settings = map[string]any
	for want, given := range map[string]settings{
		"format.type: want json":               {"format.type": "XML"},
		"needs either format.schema_file":      {"format.type": "avro"},
		"format.schema_file: open":             {"format.type": "avro", "format.schema_file": "absent.avsc"},
		"tsv and columns go together":          {"format.columns": "a,b"},
		"starts with http":                     {"schema_registry.url": "me:hunter2@localhost:8081"},
		"need schema_registry.url":             {"schema_registry.username": "me"},
		"dedupe.id: name the field":            {"dedupe.window": "1h"},
		"dedupe.window: want a duration":       {"dedupe.id": "id", "dedupe.window": 24},
		"prefix: 10.0.0.0/8 is a network":      {"ignore.office.field": "ip", "ignore.office.prefix": []any{"10.0.0.0/8"}},
		`such as 10.0.0.0/8, got "10.*"`:       {"ignore.office.field": "ip", "ignore.office.networks": "10.*"},
		`the type "page*" is no pattern`:       {"metrics.views.types": "page*"},
		"day_zone: it cannot go with every":    {"metrics.views.day_zone": "tz", "metrics.views.every": "1h"},
		"day_zone: a set metric has no days":   {"metrics.online.day_zone": "tz"},
		"ts_unit: want days":                   {"ts_unit": "weeks"},
		"events_at: want a path":               {"events_at": "header:batch"},
		"computed.page: there is no function":  {"computed.page": "now()"},
		"computed.page: error parsing regexp":  {"computed.page": `replaceRegex(path, "(", "")`},
		"it is made from itself, by way of":    {"computed.page": "a", "computed.a": "b", "computed.b": "a"},
		"replaceRegex takes its pattern in qu": {"computed.page": `replaceRegex(path, other, "")`},
	} {
		_, err := Load("", given)
		if got := fmt.Sprint(err); !strings.Contains(got, want) || strings.Contains(got, "hunter2") {
			t.Errorf("%v gives %s, want %s", given, got, want)
		}
	}
}

func TestASchemaFileIsTakenWithItsImports(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "shop")
	files := map[string]string{
		"event.proto": "\uFEFFsyntax = \"proto3\";\r\nimport \"shop/who.proto\";\r\nmessage Event { Who who = 1; }\r\n",
		"who.proto":   `syntax = "proto3"; message Who { int64 id = 1; }`,
	}
	for name, text := range files {
		_ = os.MkdirAll(dir, 0o700)
		_ = os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600)
	}
	c, err := Load("", map[string]any{"format.type": "Protobuf", "format.schema_file": filepath.Join(dir, "event.proto")})
	if err != nil {
		t.Fatal(err)
	}
	if stored := definition(t, c, "likes"); !strings.Contains(stored, "message Who") || strings.Contains(stored, `\r`) {
		t.Error(stored)
	}
}
