// Package avro is the format of records in Avro's binary encoding.
//
// The library parses schemas and writes records. Reading is done here, as the library builds a Go value for every field,
// and such values have lost the order of a map and the branch of a union.
//
// The printer defines what a record means, and the picker takes only the wanted values. Both check a record through one reader
// and spell its scalars through one speller, so they agree. The tests hold them against the library.
package avro

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/twmb/avro"

	"github.com/headcount/headcount/internal/format"
)

// Limits on what is inside a record, besides those of package format.
const (
	// maxItems bounds the fields, array items and map entries of one record, at all depths together.
	// A null or an empty record takes no bytes, so a record's size does not bound the work of reading it.
	maxItems = 1 << 20
	// maxDecimalBytes bounds a decimal, as the time to print one grows faster than its length.
	maxDecimalBytes = 128
	// maxScale bounds the digits that a schema may put after a decimal's point.
	maxScale = 300
)

// anyName accepts names that the specification forbids, such as "user-id", because registries hold schemas that have them.
var anyName = avro.WithLaxNames(nil)

type schema struct {
	writer func() (*avro.Schema, error) // parses the schema with its defaults, which only Encode needs
	root   *node
	header []byte // what the single-object encoding puts before a record
	// longestName is the length of the longest field name or enum symbol.
	longestName int
}

// Compile parses a schema. The references define the named types that it uses, dependencies first.
func Compile(text string, references []format.Reference, edition format.Edition) (format.Schema, error) {
	parsed, err := parse(text, references, withoutDefaults)
	if err != nil {
		return nil, err
	}
	s, err := newSchema(parsed, edition)
	if err != nil {
		return nil, err
	}
	s.writer = sync.OnceValues(func() (*avro.Schema, error) {
		return parse(text, references, func(whole string) string { return whole })
	})
	return s, nil
}

func parse(text string, references []format.Reference, prepare func(string) string) (*avro.Schema, error) {
	var cache avro.SchemaCache
	for i, reference := range references {
		repeated := slices.ContainsFunc(references[:i], func(r format.Reference) bool { return r.Text == reference.Text })
		if repeated {
			continue
		}
		if _, err := cache.Parse(prepare(reference.Text), anyName); err != nil {
			return nil, fmt.Errorf("the Avro schema's reference %q is not valid: %s", reference.Name, reason(err))
		}
	}
	parsed, err := cache.Parse(prepare(text), anyName)
	if err != nil {
		return nil, fmt.Errorf("the Avro schema is not valid: %s", reason(err))
	}
	return parsed, nil
}

func newSchema(parsed *avro.Schema, edition format.Edition) (*schema, error) {
	b := builder{named: map[string]*node{}, edition: edition}
	root := b.build(parsed.Root(), "")
	if b.err != nil {
		return nil, fmt.Errorf("the Avro schema cannot be used: %w", b.err)
	}
	fingerprint := binary.BigEndian.Uint64(parsed.Fingerprint(avro.NewRabin()))
	header := binary.LittleEndian.AppendUint64([]byte{0xc3, 0x01}, fingerprint)
	return &schema{root: root, header: header, longestName: b.longestName}, nil
}

// datum returns a record without this schema's single-object header.
func (s *schema) datum(record []byte) []byte {
	if len(record) > 0 && record[0] == s.header[0] {
		return bytes.TrimPrefix(record, s.header)
	}
	return record
}

// reason returns the library's message without what only its callers would understand.
func reason(err error) string {
	jargon := strings.NewReplacer("avro: ", "", "ocf: ", "", "decompressing block: ", "", " (raise WithMaxBlockBytes)", "")
	return jargon.Replace(err.Error())
}
