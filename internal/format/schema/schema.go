// Package schema compiles the text of a schema, from a file or from a Schema Registry, and reads how a record names one.
package schema

import (
	"fmt"

	"github.com/headcount/headcount/internal/format"
	"github.com/headcount/headcount/internal/format/avro"
	"github.com/headcount/headcount/internal/format/protobuf"
	"github.com/headcount/headcount/internal/format/tsv"
)

// The values of the setting format.type.
const (
	JSON     = "json"
	Avro     = "avro"
	Protobuf = "protobuf"
	TSV      = "tsv"
)

// Text is all that it takes to compile a schema. Its JSON is stored, in definitions and for a Schema Registry's ids.
type Text struct {
	Type       string             `json:"type"`
	Source     string             `json:"source,omitempty"`
	References []format.Reference `json:"references,omitempty"` // each after those that it needs
	Message    string             `json:"message,omitempty"`
	Columns    []string           `json:"columns,omitempty"`
	Encryption *Encryption        `json:"encryption,omitempty"` // nil unless a Schema Registry's rules ask for it
}

// Compile returns nil for JSON, which is read without its schema.
func (t *Text) Compile(edition format.Edition) (format.Schema, error) {
	switch t.Type {
	case JSON:
		return nil, nil
	case Avro:
		return avro.Compile(t.Source, t.References, edition)
	case TSV:
		return tsv.New(t.Columns)
	case Protobuf:
		file, err := protobuf.Compile(t.Source, t.References, edition)
		if err != nil {
			return nil, err
		}
		return file.Named(t.Message)
	}
	return nil, fmt.Errorf("no format is called %q", t.Type)
}
