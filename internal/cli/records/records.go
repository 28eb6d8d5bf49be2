// Package records makes of each line of a file the record that `send` publishes: keyed, and in the topic's format.
package records

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/ingest"
	"github.com/headcount/headcount/internal/cli/letterfile"
	"github.com/headcount/headcount/internal/cli/producer"
	"github.com/headcount/headcount/internal/format"
	"github.com/headcount/headcount/internal/format/schema"
	"github.com/headcount/headcount/internal/metric"
	"github.com/headcount/headcount/internal/servers/schemaconn"
	"github.com/headcount/headcount/internal/warn"
)

// Maker keeps the schemas that it has asked for.
type Maker struct {
	// Subject, unless empty, has the schema to write with, in place of TOPIC-value.
	Subject string
	// Offline takes events as JSON where the Schema Registry has nothing to say, as nothing will be sent.
	Offline bool
	// Unkeyed saves reading each event for its key, when only its faults are wanted.
	Unkeyed bool

	cfg      *config.Config
	log      *warn.Log
	fixed    format.Schema // nil unless the settings have a schema
	registry *schemaconn.Client
	known    map[schemaOfTopic]*schema.Compiled
	frames   map[string][]byte // by topic; empty for JSON with no frame
	keys     []func([]byte) []byte
	retime   func([]byte) []byte
	headers  []byte // of the last record, as they are on the wire
}

// New asks no server.
func New(cfg *config.Config, log *slog.Logger) (m *Maker, err error) {
	m = &Maker{cfg: cfg, log: warn.New(log), known: map[schemaOfTopic]*schema.Compiled{}, frames: map[string][]byte{}}
	input := cfg.Input
	m.keys = append(m.keys, ingest.FieldPicker(input, userField(cfg)))
	if input.Dedupe != nil { // so that copies of an event with no user meet in one partition too
		m.keys = append(m.keys, ingest.FieldPicker(input, input.Dedupe.ID))
	}
	if m.retime, err = ingest.Retimer(input); err != nil {
		return nil, err
	}
	if input.Format != nil {
		if m.fixed, err = input.Format.Compile(format.Latest); err != nil {
			return nil, err
		}
	}
	m.registry, err = schemaconn.New(cfg.SchemaRegistry)
	return m, err
}

func userField(cfg *config.Config) metric.Field {
	for _, m := range cfg.Metrics {
		for _, f := range append([]metric.Field{m.Member, m.Author}, m.Checked...) {
			if strings.EqualFold(f.Name, "user") {
				return f
			}
		}
	}
	return metric.Field{Paths: cfg.Fields["user"]}
}

// Made is a record, with what it takes to read it again.
type Made struct {
	producer.Record
	Event  []byte             // its value as JSON, if that can be had
	Schema *schema.Registered // that it names; nil if it names none, or that is not known
}

// Misfit is the error of an event that the schema has no place for.
type Misfit struct{ error }

// Make takes a line that has its topic. The result is valid until the next call.
func (m *Maker) Make(ctx context.Context, line letterfile.Line) (made Made, err error) {
	made = Made{Record: line.Record, Event: line.Value}
	if line.Raw || m.cfg.Format.Type == schema.TSV && !json.Valid(line.Value) {
		err = m.decode(ctx, &made)
	} else {
		err = m.encode(ctx, &made, line.Frame)
	}
	for _, pick := range m.keys {
		if len(made.Key) == 0 && !m.Unkeyed {
			made.Key = pick(made.Event)
		}
	}
	return made, err
}

// decode is for a value that is sent as it stands.
func (m *Maker) decode(ctx context.Context, made *Made) (err error) {
	s, content := m.fixed, made.Value
	header := m.schemaHeader(made)
	if name, named := schema.NameOf(made.Value, header); named && m.registry != nil {
		if made.Schema, err = m.schemaOf(ctx, made.Topic, name); made.Schema == nil {
			return err
		}
		s, content, _ = made.Schema.Latest.Open(made.Value, header)
	}
	if s != nil {
		made.Event, _ = s.AppendJSON(nil, content) // what is wrong with it is for a worker to say
	}
	return nil
}

// encode takes the frame of a dead letter's original, if that had one. A header that names a schema takes a frame's place.
func (m *Maker) encode(ctx context.Context, made *Made, frame []byte) (err error) {
	if m.fixed == nil && m.registry == nil && frame == nil { // plain JSON
		return nil
	}
	header := m.schemaHeader(made)
	if m.registry != nil && frame == nil && header == nil {
		if frame, err = m.frameFor(ctx, made.Topic); err != nil {
			return err
		}
	}
	s := m.fixed
	name, named := schema.NameOf(frame, header)
	switch {
	case s != nil:
		frame = nil
	case named && m.registry != nil:
		if s, err = m.open(ctx, made, name, frame); err != nil {
			return err
		}
	}
	if s != nil {
		if made.Value, err = m.fit(s, made.Event); err != nil {
			return Misfit{fmt.Errorf("the event does not fit the schema: %w", err)}
		}
	}
	if len(frame) > 0 && header == nil {
		made.Value = slices.Concat(frame, made.Value)
	}
	return nil
}

// fit tries an event as it is, with its time as a schema wants one, and as a batch of one.
func (m *Maker) fit(s format.Schema, event []byte) ([]byte, error) {
	var inner string
	if bytes.HasPrefix(event, []byte(`"`)) && json.Unmarshal(event, &inner) == nil && format.MayHoldObject([]byte(inner)) {
		event = []byte(inner) // it was serialised twice
	}
	record, err := s.Encode(event)
	if err == nil {
		return record, nil
	}
	retimed := m.retime(event)
	for _, other := range [][]byte{retimed, fmt.Appendf(nil, "[%s]", event), fmt.Appendf(nil, "[%s]", retimed)} {
		if record, otherErr := s.Encode(other); otherErr == nil && len(other) > len("[]") {
			return record, nil
		}
	}
	return nil, err
}
