package records

import (
	"cmp"
	"context"
	"fmt"

	"github.com/headcount/headcount/internal/format"
	"github.com/headcount/headcount/internal/format/schema"
	"github.com/headcount/headcount/internal/format/wire"
)

// schemaOfTopic has the topic, as that may decide in which context an id is looked up.
type schemaOfTopic struct {
	topic string
	name  schema.Name
}

// schemaHeader's result is valid until the next record.
func (m *Maker) schemaHeader(made *Made) []byte {
	m.headers = m.headers[:0]
	for _, h := range made.Headers {
		m.headers = wire.AppendHeader(m.headers, h.Key, h.Value)
	}
	return schema.Header(m.headers)
}

// schemaOf returns nil for a name that the Schema Registry does not have.
func (m *Maker) schemaOf(ctx context.Context, topic string, name schema.Name) (*schema.Registered, error) {
	key := schemaOfTopic{topic, name}
	if _, asked := m.known[key]; !asked {
		answer, err := m.registry.Find(ctx, topic, name)
		if err != nil {
			return nil, err
		}
		m.known[key] = nil
		if answer.Text != nil {
			m.known[key] = schema.Compile(name, answer.Text, format.Latest)
		}
	}
	if m.known[key] == nil {
		return nil, nil
	}
	return &schema.Registered{Latest: m.known[key]}, nil
}

func (m *Maker) open(ctx context.Context, made *Made, name schema.Name, frame []byte) (s format.Schema, err error) {
	if made.Schema, err = m.schemaOf(ctx, made.Topic, name); made.Schema == nil {
		return nil, cmp.Or(err, schema.ErrUnknown(name))
	}
	s, _, err = made.Schema.Latest.Open(frame, m.schemaHeader(made))
	return s, err
}

// frameFor names the latest schema of a topic's subject. It registers none, as that is for the topic's owner.
func (m *Maker) frameFor(ctx context.Context, topic string) ([]byte, error) {
	if frame, asked := m.frames[topic]; asked {
		return frame, nil
	}
	frame, err := m.latestFrame(ctx, topic)
	if err != nil && m.Offline {
		m.log.Warn("the events are checked as JSON, and not against their schema", "error", err)
	} else if err != nil {
		return nil, err
	}
	m.frames[topic] = frame
	return frame, nil
}

func (m *Maker) latestFrame(ctx context.Context, topic string) ([]byte, error) {
	subject := cmp.Or(m.Subject, topic+"-value")
	id, text, err := m.registry.Latest(ctx, subject)
	switch {
	case err != nil:
		return nil, err
	case text != nil:
		name := schema.Name{ID: id}
		compiled := schema.Compile(name, text, format.Latest)
		m.known[schemaOfTopic{topic, name}] = compiled
		return m.frameOf(compiled)
	case m.cfg.Format.Type != schema.JSON || m.Subject != "":
		return nil, fmt.Errorf("the Schema Registry has no subject %q; name another with --subject", subject)
	}
	m.log.Warn("the Schema Registry has no such subject, so the events go as plain JSON", "subject", subject)
	return nil, nil
}

// frameOf keeps events from being sent in plain text where their schema promises encryption.
func (m *Maker) frameOf(compiled *schema.Compiled) ([]byte, error) {
	frame, err := compiled.Frame(m.cfg.Format.Message)
	if err != nil || m.Offline {
		return frame, err
	}
	s, _, err := compiled.Open(frame, nil)
	if err != nil {
		return nil, err
	}
	if err := compiled.CheckPlain(s, []format.Path{nil}); err != nil {
		return nil, fmt.Errorf("%w, which headcount cannot do; send the events with one of Confluent's serializers", err)
	}
	return frame, nil
}
