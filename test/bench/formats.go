package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/headcount/headcount/internal/format"
	"github.com/headcount/headcount/internal/format/schema"
	"github.com/headcount/headcount/internal/table"
)

const (
	avroEvent = `{"type":"record","name":"Event","fields":[
		{"name":"type","type":"string"}, {"name":"ts","type":{"type":"long","logicalType":"timestamp-millis"}},
		{"name":"user","type":["null","long"],"default":null}, {"name":"page","type":["null","string"],"default":null},
		{"name":"item","type":["null","string"],"default":null}, {"name":"via","type":["null","string"],"default":null}]}`
	avroBatch = `{"type":"record","name":"Batch","fields":[{"name":"batch","type":{"type":"array","items":` + avroEvent + `}}]}`

	protobufHead  = `syntax = "proto3"; import "google/protobuf/timestamp.proto";`
	protobufEvent = `message Event { string type = 1; google.protobuf.Timestamp ts = 2; optional int64 user = 3;
		string page = 4; string item = 5; string via = 6; }`
	protobufBatch = `message Batch { repeated Event batch = 1; ` + protobufEvent + ` }`

	tsvSettings = "format: {type: tsv, columns: [type, ts, user, page, item]}"
	eventsAt    = "--events_at=batch"
)

// formats uses the leanest JSON, which is the hardest to beat. A worker asks for a schema once, so a stand-in answers that.
func formats(ctx context.Context) (table.Table, error) {
	w := standard(integers)
	wrapped := func() source { return inBatches(w.source(), `{"batch":[`, ",", "]}") }
	variants := []variant{
		{name: "JSON", source: w.source()},
		{name: "JSON, batches", source: wrapped(), args: []string{eventsAt}, batched: true},
		{name: "JSON, lines", source: inBatches(w.source(), "", "\n", ""), batched: true},
		{name: "TSV", source: asTSV(w.source()), args: []string{settingsFile(tsvSettings)}},
		{name: "TSV, lines", source: inBatches(asTSV(w.source()), "", "\n", ""), args: []string{settingsFile(tsvSettings)}, batched: true},
	}
	for _, c := range []struct {
		variant
		schema.Text
	}{
		{variant{name: "Avro", source: w.source()}, schema.Text{Type: schema.Avro, Source: avroEvent}},
		{variant{"Avro, batches", wrapped(), []string{eventsAt}, true}, schema.Text{Type: schema.Avro, Source: avroBatch}},
		{variant{name: "Protobuf", source: w.source()}, schema.Text{Type: schema.Protobuf, Source: protobufHead + protobufEvent}},
		{variant{"Protobuf, batches", wrapped(), []string{eventsAt}, true},
			schema.Text{Type: schema.Protobuf, Source: protobufHead + protobufBatch}},
	} {
		registry := registryOf(c.Text)
		defer registry.Close()
		encoded, err := encodedAs(&c.Text, c.source)
		if err != nil {
			return table.Table{}, err
		}
		c.source, c.args = encoded, append(c.args, "--schema_registry.url="+registry.URL)
		variants = append(variants, c.variant)
	}
	return compareVariants(ctx, w, variants...)
}

func registryOf(text schema.Text) *httptest.Server {
	return httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/contexts" {
			_ = json.NewEncoder(out).Encode([]string{schema.DefaultContext})
			return
		}
		_ = json.NewEncoder(out).Encode(map[string]string{"schemaType": strings.ToUpper(text.Type), "schema": text.Source})
	}))
}

func encodedAs(text *schema.Text, next source) (source, error) {
	registered := schema.Compile(schema.Name{ID: 1}, text, format.Latest)
	frame, err := registered.Frame("")
	if err != nil {
		return nil, err
	}
	s, _, err := registered.Open(frame, nil)
	return func(b []byte) ([]byte, int) {
		start := len(b)
		b, keyBytes := next(b)
		record, err := s.Encode(b[start+keyBytes:])
		if err != nil {
			panic(err) // the schemas are made for these events
		}
		return append(append(b[:start+keyBytes], frame...), record...), keyBytes
	}, err
}

func asTSV(next source) source {
	return func(b []byte) ([]byte, int) {
		start := len(b)
		b, keyBytes := next(b)
		var e struct {
			Type, Page, Item string
			TS, User         int64
		}
		_ = json.Unmarshal(b[start+keyBytes:], &e) // a wrong figure would show it
		return fmt.Appendf(b[:start+keyBytes], "%s\t%d\t%d\t%s\t%s", e.Type, e.TS, e.User, e.Page, e.Item), keyBytes
	}
}

// inBatches joins events into records, which get the key of their first.
func inBatches(next source, before, between, after string) source {
	var event []byte
	return func(b []byte) (_ []byte, keyBytes int) {
		for i := range eventsInBatch {
			var ownKey int
			event, ownKey = next(event[:0])
			if i == 0 {
				b, keyBytes = append(append(b, event[:ownKey]...), before...), ownKey
			} else {
				b = append(b, between...)
			}
			b = append(b, event[ownKey:]...)
		}
		return append(b, after...), keyBytes
	}
}
