package decode

import (
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/headcount/headcount/internal/calendar"
	"github.com/headcount/headcount/internal/format"
	"github.com/headcount/headcount/internal/format/schema"
	"github.com/headcount/headcount/internal/metric"
)

// inBothReaders says what the metric likes makes of a record, under version 2 of the reader and under version 3.
func inBothReaders(t *testing.T, s settings, text *schema.Text, value, header string) (told [2]string) {
	t.Helper()
	likes := metrics(t, s)[1]
	both := []metric.Definition{likes, likes}
	both[0].Reader = metric.Reader2
	d, err := New(both, nil)
	must(t, err)
	r := &Record{Time: recordTime, Value: []byte(value)}
	if header != "" {
		r.Headers = binary.AppendVarint(nil, 1)
		for _, part := range []string{schema.HeaderName, header} {
			r.Headers = append(binary.AppendVarint(r.Headers, int64(len(part))), part...)
		}
	}
	var hints Hints
	if name, named := schema.NameOf(r.Value, schema.Header(r.Headers)); named && text != nil {
		hints.Schema = &schema.Registered{Latest: schema.Compile(name, text, format.Latest),
			Former: schema.Compile(name, text, format.Former)}
	}
	for _, reading := range d.Read(r, &hints).Readings {
		if reading.Err != nil {
			told[reading.Metric] += reading.Err.Error()
		} else {
			told[reading.Metric] += fmt.Sprintf("%s on %v", reading.Event.Key, calendar.Day(reading.Event.Day))
		}
	}
	return told
}

func TestWhatCameWithTheThirdReader(t *testing.T) {
	const frame, guid, update = "\x00\x00\x00\x00\x07", "\x01sixteen bytes id", "run `headcount metric update`"
	const avroLike, protoLike, counted = "\x08like\x02a", "\x0a\x04like\x12\x01a", "a on 2024-07-03"
	avro := func(more string) *schema.Text {
		return &schema.Text{Type: schema.Avro, Source: `{"type":"record","name":"E","fields":[{"name":"type","type":"string"},
			{"name":"item","type":"string","confluent:tags":["A"]}` + more + `]}`}
	}
	encrypted := func(text *schema.Text, tag string) *schema.Text {
		text.Encryption = &schema.Encryption{Tags: []string{tag}}
		return text
	}
	debezium := func(name string) *schema.Text {
		return avro(`,{"name":"ts","type":{"type":"long","connect.name":"` + name + `"}}`)
	}
	evening := time.Date(2024, 3, 7, 20, 0, 0, 0, time.UTC)
	at := func(n int64) string { return string(binary.AppendVarint([]byte(frame+avroLike), n)) }
	money := &schema.Text{Type: schema.Protobuf, Source: `syntax = "proto3"; import "google/type/money.proto";
		message E { string type = 1; string item = 2; google.type.Money price = 3; } message F { string item = 1; string type = 2; }`}
	s := settings{"schema_registry.url": "http://registry.invalid", "timezone": "Asia/Shanghai", "ts_timezone": "Asia/Shanghai"}
	for what, c := range map[string]struct {
		text                         *schema.Text
		value, header, second, third string
	}{
		"milliseconds":    {debezium("io.debezium.time.Timestamp"), at(evening.UnixMilli()), "", "on 2024-03-08", "on 2024-03-07"},
		"microseconds":    {debezium("io.debezium.time.MicroTimestamp"), at(evening.UnixMicro()), "", "on 2024-03-08", "on 2024-03-07"},
		"nanoseconds":     {debezium("io.debezium.time.NanoTimestamp"), at(evening.UnixNano()), "", "on 2024-03-08", "on 2024-03-07"},
		"an instant":      {debezium("org.apache.kafka.connect.data.Timestamp"), at(evening.UnixMilli()), "", "03-08", "03-08"},
		"money":           {money, frame + "\x00" + protoLike + "\x1a\x02\x10\x05", "", update, counted},
		"a GUID":          {avro(""), avroLike, guid, update, counted},
		"an id in it":     {avro(""), avroLike, frame, update, counted},
		"no indexes":      {money, protoLike, guid, update, counted},
		"indexes":         {money, "\x0a\x01a\x12\x04like", guid + "\x02\x02", update, counted},
		"JSON":            {&schema.Text{Type: schema.JSON}, `{"type":"like","item":"a"}`, guid, counted, counted},
		"an unknown GUID": {nil, avroLike, guid, update, "has no schema with the GUID 73697874-"},
		"a bad header":    {nil, `{"type":"like","item":"a"}`, "\x01short", counted, schema.HeaderName},
		"ciphertext":      {encrypted(avro(""), "A"), frame + avroLike, "", counted, "schema 7 has the field item encrypted"},
		"other fields":    {encrypted(avro(""), "B"), frame + avroLike, "", counted, counted},
	} {
		got := inBothReaders(t, s, c.text, c.value, c.header)
		if !strings.Contains(got[0], c.second) || !strings.Contains(got[1], c.third) {
			t.Errorf("%s gives %q, want %q and %q", what, got, c.second, c.third)
		}
	}
	if got := inBothReaders(t, nil, nil, avroLike, guid); !strings.Contains(got[1], "set schema_registry.url") {
		t.Errorf("with no Schema Registry, a GUID gives %q", got)
	}
}

func TestASchemaFileNeedsNoCopyOfGooglesTypes(t *testing.T) {
	file := filepath.Join(t.TempDir(), "event.proto")
	must(t, os.WriteFile(file, []byte(`syntax = "proto3"; import "google/type/money.proto";
		message E { string type = 1; string item = 2; google.type.Money price = 3; }`), 0o600))
	outcomes(t, settings{"format.type": "protobuf", "format.schema_file": file, "fields.count": "price.units"},
		[][3]string{{"\x0a\x04like\x12\x01a\x1a\x02\x10\x05", "likes(,a,,5)"}})
}
