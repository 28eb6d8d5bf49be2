// Package schema compiles the text of a schema, from a file or from a Schema Registry, and reads how a record names one.
// It is the one place that lists the formats, and it asks no server.
//
// An edition is a way of compiling schemas, and of finding the one that a record names. A replay must agree with stored figures,
// so a revision keeps the edition of its version of the reader, and one text may be compiled once for each: see [Registered].
//
//   - format.Former is that of versions 1 and 2. It takes Debezium's timestamps for instants, and has only a few of the built-in
//     Protobuf imports. It knows no schema named in a header, no contexts and no encryption.
//   - format.Latest is that of version 3, and of `send` and `check` when they encode.
//
// For the same reason, a worker goes by an [Answer] of the Schema Registry only once that is stored. The former edition goes by the
// first answer that has a schema, and the latest by the first that is not Unchecked, so a later answer changes no outcome.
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
