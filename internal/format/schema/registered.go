package schema

import (
	"encoding/binary"
	"fmt"

	"github.com/headcount/headcount/internal/format"
	"github.com/headcount/headcount/internal/format/protobuf"
)

// Registered is what a record's schema is to each edition. Either is nil if that edition knows of none.
type Registered struct{ Latest, Former *Compiled }

// In takes a nil Registered too.
func (r *Registered) In(edition format.Edition) *Compiled {
	switch {
	case r == nil:
		return nil
	case edition == format.Former:
		return r.Former
	}
	return r.Latest
}

// Compiled is a schema of a Schema Registry, ready for its records. Many goroutines may use one.
type Compiled struct {
	name  Name
	only  format.Schema
	file  *protobuf.File // if the frame goes on to name a message
	fault error          // rejects every record that names it

	encryption *Encryption
	asJSON     format.Tagger // if it is a JSON Schema with encryption
}

// Compile makes what a name stands for. If that fails, Open says why.
func Compile(name Name, t *Text, edition format.Edition) *Compiled {
	c := &Compiled{name: name, encryption: t.Encryption}
	var err error
	if t.Type == Protobuf {
		c.file, err = protobuf.Compile(t.Source, t.References, edition)
	} else {
		c.only, err = t.Compile(edition)
	}
	if err != nil {
		c.fault = fmt.Errorf("schema %v cannot be read: %w", name, err)
	}
	if t.Type == JSON && t.Encryption != nil {
		c.asJSON = parseJSONSchema(t)
	}
	return c
}

// Fault is why it could not be compiled, or nil.
func (c *Compiled) Fault() error { return c.fault }

// Frame returns what a record of a schema with an id starts with. A Protobuf schema with several messages needs the name of one.
func (c *Compiled) Frame(message string) ([]byte, error) {
	frame := binary.BigEndian.AppendUint32([]byte{0}, c.name.ID)
	if c.file == nil {
		return frame, c.fault
	}
	frame, err := c.file.AppendIndexes(frame, message)
	if err != nil {
		return nil, fmt.Errorf("format.message: %w", err)
	}
	return frame, nil
}

// Open takes a record that names the schema, as NameOf does, and returns its value without any frame. The schema is nil for JSON.
func (c *Compiled) Open(value, header []byte) (_ format.Schema, content []byte, _ error) {
	if header == nil {
		return c.afterName(value[FrameBytes:])
	}
	indexes := header[FrameBytes:]
	if c.name.IsGUID() {
		indexes = header[guidFrameBytes:]
	}
	if len(indexes) == 0 {
		indexes = []byte{0} // the first message
	}
	s, _, err := c.afterName(indexes)
	return s, value, err
}

func (c *Compiled) afterName(rest []byte) (_ format.Schema, content []byte, _ error) {
	if c.file != nil {
		return c.file.Indexed(rest)
	}
	return c.only, rest, c.fault
}
