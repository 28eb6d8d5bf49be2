package propose

import (
	"bytes"
	"context"
	"encoding/json"
	"log/slog"

	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/ingest"
	"github.com/headcount/headcount/internal/cli/letterfile"
	"github.com/headcount/headcount/internal/cli/producer"
	"github.com/headcount/headcount/internal/cli/records"
	jsonformat "github.com/headcount/headcount/internal/format/json"
	"github.com/headcount/headcount/internal/format/schema"
)

// MostEvents bounds how many events are studied. So does mostJSONBytes, as a schema can make much JSON of few bytes.
const (
	MostEvents    = 20_000
	mostJSONBytes = 8 << 20
)

// record is one of the sample, read as far as its format goes.
type record struct {
	ingest.Record
	schema  *schema.Registered // that it names, or nil
	json    []byte
	objects []object // none if it cannot be read
}

type object = map[string]any

// open reads records in the format that cfg says, until it has enough.
func open(ctx context.Context, cfg *config.Config, sample []ingest.Record) (opened []record, _ error) {
	maker, err := records.New(cfg, slog.New(slog.DiscardHandler))
	if err != nil {
		return nil, err
	}
	objects, size := 0, 0
	for _, fetched := range sample {
		r := record{Record: fetched}
		for _, piece := range piecesOf(cfg, r.Value) {
			made, err := maker.Make(ctx, lineOf(&fetched, piece))
			if err != nil {
				return nil, err
			}
			r.schema = made.Schema
			r.json = append(r.json, made.Event...)
		}
		if _, framed := schema.ID(r.json); framed { // JSON needs no schema
			r.json = r.json[schema.FrameBytes:]
		}
		size += len(r.json)
		if len(opened) > 0 && (objects >= MostEvents || size > mostJSONBytes) {
			break
		}
		r.objects = objectsIn(r.json)
		objects += len(r.objects)
		opened = append(opened, r)
	}
	return opened, nil
}

// lineOf keeps of a record what says how a piece of it is read.
func lineOf(r *ingest.Record, piece []byte) letterfile.Line {
	line := letterfile.Line{Record: producer.Record{Topic: r.Topic, Value: piece}, Raw: true}
	if header := schema.Header(r.Headers); header != nil {
		line.Headers = []producer.Header{{Key: schema.HeaderName, Value: header}}
	}
	return line
}

// piecesOf cuts a tab-separated record into its lines. Any other is one piece.
func piecesOf(cfg *config.Config, value []byte) [][]byte {
	if cfg.Format.Type != schema.TSV {
		return [][]byte{value}
	}
	return bytes.FieldsFunc(bytes.TrimPrefix(value, []byte("\uFEFF")), func(r rune) bool { return r == '\r' || r == '\n' })
}

// objectsIn takes an object, an array of them, or several in a row, as the decoder does.
func objectsIn(text []byte) (objects []object) {
	var splitter jsonformat.Format
	splitter.Bind(nil)
	pieces, _ := splitter.Several(nil, unquoted(text), MostEvents)
	for _, piece := range pieces {
		var o object
		decoder := json.NewDecoder(bytes.NewReader(unquoted(piece)))
		decoder.UseNumber()
		if decoder.Decode(&o) == nil && o != nil {
			objects = append(objects, o)
		}
	}
	return objects
}

// unquoted returns the JSON that was serialised again as a string, and else the text as it is.
func unquoted(text []byte) []byte {
	if inner := jsonformat.Unquote(text); inner != nil {
		return inner
	}
	return text
}

// unreadable returns the values of the records that hold no JSON object. A tombstone is not among them.
func unreadable(opened []record) (values [][]byte) {
	for _, r := range opened {
		if len(r.Value) > 0 && len(r.objects) == 0 {
			values = append(values, r.Value)
		}
	}
	return values
}
