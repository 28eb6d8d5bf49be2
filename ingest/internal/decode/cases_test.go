package decode

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/internal/format"
)

var untidySchemas = map[string]settings{
	"avro":     {"format.type": "avro", "format.schema_file": "testdata/untidy.avsc"},
	"protobuf": {"format.type": "protobuf", "format.schema_file": "testdata/untidy.proto", "format.message": "Event"},
}

// inFormat returns a function that tells what every metric makes of a JSON event, once that is encoded in the settings' format.
func inFormat(t *testing.T, file string, s settings) func(event []byte) []string {
	cfg, err := config.Load(file, s)
	must(t, err)
	d, err := New(cfg.Metrics, nil)
	must(t, err)
	return func(record []byte) (told []string) {
		if cfg.Input.Format != nil {
			schema, err := cfg.Input.Format.Compile(format.Latest)
			must(t, err)
			record, err = schema.Encode(record)
			must(t, err)
		}
		read := d.Read(&Record{Time: recordTime, Value: record}, new(Hints))
		for i := range cfg.Metrics {
			told = append(told, tell(read, i))
		}
		return told
	}
}

// The end-to-end tests hold these cases' JSON against their right answers.
func TestUntidyCasesMeanTheSameInAvroAndProtobuf(t *testing.T) {
	content, err := os.ReadFile("../../../testdata/cases/untidy_values.json")
	must(t, err)
	var cases []struct {
		Name    string
		Config  json.RawMessage
		Records []json.RawMessage
	}
	must(t, json.Unmarshal(content, &cases))
	ofTheirFormat := []string{"a time clock pads", "ECS logs", "an event serialised twice"} // see the next test
	for _, c := range cases {
		if slices.ContainsFunc(ofTheirFormat, func(start string) bool { return strings.HasPrefix(c.Name, start) }) {
			continue
		}
		for name, schema := range untidySchemas {
			t.Run(c.Name+"/"+name, func(t *testing.T) {
				file := filepath.Join(t.TempDir(), "settings.yaml")
				must(t, os.WriteFile(file, c.Config, 0o600))
				plain, encoded := inFormat(t, file, nil), inFormat(t, file, schema)
				for _, record := range c.Records {
					event := string(record)
					_ = json.Unmarshal(record, &event) // a string is sent as it stands
					equal(t, encoded([]byte(strings.Replace(event, `"ts": 0`, `"ts": "1970-01-01T00:00:00Z"`, 1))), plain([]byte(event)))
				}
			})
		}
	}
}

func TestPaddingDotsAndStringsInAvroAndProtobuf(t *testing.T) {
	const attendance, present = 0, "(,,8,1,2024-07-03,false)"
	for _, schema := range untidySchemas {
		s := maps.Clone(schema)
		s["fields.user"] = "labels.user.id,user"
		read := inFormat(t, "", s)
		equal(t, read([]byte(`{"type":"check_in","user":"    8"}`))[attendance], present)
		equal(t, read([]byte(`{"type":"check_in","user":"9","labels":{"user.id":"8"}}`))[attendance], present)
	}
	file := filepath.Join(t.TempDir(), "string.avsc")
	must(t, os.WriteFile(file, []byte(`"string"`), 0o600))
	read := inFormat(t, "", settings{"format.type": "avro", "format.schema_file": file})
	equal(t, read([]byte(strconv.Quote(`{"type":"check_in","user":8}`)))[attendance], present)
}
