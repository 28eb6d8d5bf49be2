package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/headcount/headcount/internal/format"
	"github.com/headcount/headcount/internal/format/schema"
	"github.com/headcount/headcount/internal/table"
)

// variant is one way to send and count a workload's events.
type variant struct {
	name   string
	source source
	args   []string
}

// compareVariants has headcount count each in turn. They must all give the first one's figures.
func compareVariants(ctx context.Context, w workload, variants ...variant) (table.Table, error) {
	out := table.Table{Columns: append([]string{"", "CPU ratio"}, costColumns...)}
	topics := make([]*topic, len(variants))
	for i, v := range variants {
		t, err := newTopic(w.layout)
		if err != nil {
			return out, err
		}
		defer t.close()
		if err := t.send(ctx, v.source, w.events); err != nil {
			return out, err
		}
		topics[i] = t
	}
	var first figures
	costs := make([][]cost, len(variants))
	for range *rounds {
		for i, v := range variants {
			took, answers, err := runHeadcount(ctx, topics[i], w, v.args...)
			if first == nil {
				first = answers
			}
			if err := cmp.Or(err, first.agree(answers, 0)); err != nil {
				return out, fmt.Errorf("%s: %w", v.name, err)
			}
			costs[i] = append(costs[i], took)
		}
	}
	for i, v := range variants {
		took := median(costs[i])
		out.Rows = append(out.Rows, append([]any{v.name, fmt.Sprintf("%.2f", took.cpu()/median(costs[0]).cpu())}, took.cells(w.events)...))
	}
	fmt.Printf("Every run agrees exactly on all %d figures.\n", len(first))
	return out, nil
}

var benchSchemas = []schema.Text{
	{Type: schema.Avro, Source: `{"type":"record","name":"Event","fields":[
		{"name":"type","type":"string"}, {"name":"ts","type":{"type":"long","logicalType":"timestamp-millis"}},
		{"name":"user","type":["null","long"],"default":null}, {"name":"page","type":["null","string"],"default":null},
		{"name":"item","type":["null","string"],"default":null}, {"name":"via","type":["null","string"],"default":null}]}`},
	{Type: schema.Protobuf, Source: `syntax = "proto3"; import "google/protobuf/timestamp.proto";
		message Event { string type = 1; google.protobuf.Timestamp ts = 2; optional int64 user = 3;
			string page = 4; string item = 5; string via = 6; }`},
}

// formats uses the leanest JSON, which is the hardest to beat. A worker asks for a schema once, so a stand-in answers that.
func formats(ctx context.Context) (table.Table, error) {
	w := standard(integers)
	variants := []variant{{"JSON", w.source(), nil}}
	for _, text := range benchSchemas {
		registry := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/contexts" {
				_ = json.NewEncoder(out).Encode([]string{schema.DefaultContext})
				return
			}
			_ = json.NewEncoder(out).Encode(map[string]string{"schemaType": strings.ToUpper(text.Type), "schema": text.Source})
		}))
		defer registry.Close()
		encoded, err := encodedAs(&text, w.source())
		if err != nil {
			return table.Table{}, err
		}
		variants = append(variants, variant{text.Type, encoded, []string{"--schema_registry.url=" + registry.URL}})
	}
	return compareVariants(ctx, w, variants...)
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

// repeats gives every event a UUID, and sends 2% of them twice. Without dedupe the copies get a type that nothing counts,
// so that the figures agree.
func repeats(ctx context.Context) (table.Table, error) {
	w := standard(integers)
	return compareVariants(ctx, w,
		variant{"without dedupe", sentTwice(w.source(), true), nil},
		variant{"with dedupe", sentTwice(w.source(), false), []string{"--dedupe.id=message_id"}})
}

func sentTwice(next source, spoilCopies bool) source {
	random := rand.New(rand.NewPCG(3, 4))
	var held []byte
	var heldKeyBytes int
	return func(b []byte) ([]byte, int) {
		if held != nil && random.IntN(50) == 0 {
			b = append(b, held...)
			if spoilCopies {
				b[len(b)-len(held)+heldKeyBytes+len(`{"type":"`)] = 'x'
			}
			return b, heldKeyBytes
		}
		start := len(b)
		b, keyBytes := next(b)
		b = fmt.Appendf(b[:len(b)-1], `,"message_id":%q}`, uuidOf(random.Uint64()))
		if random.IntN(100) == 0 {
			held, heldKeyBytes = b[start:], keyBytes
		}
		return b, keyBytes
	}
}
