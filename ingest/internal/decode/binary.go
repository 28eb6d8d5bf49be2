package decode

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/headcount/headcount/internal/format/schema"
)

// signatures has the first bytes of what is most often sent by mistake.
var signatures = []struct{ start, name string }{
	{"\x1f\x8b", "gzip"}, {"\x28\xb5\x2f\xfd", "zstd"}, {"\x04\x22\x4d\x18", "LZ4"}, {"\x78\x9c", "zlib"}, {"\x82SNAPPY", "Snappy"},
	{"\xac\xed", "a Java object"}, {"Obj\x01", "an Avro file"}, {"PAR1", "a Parquet file"},
	{"\xff\xfe", "UTF-16"}, {"\xfe\xff", "UTF-16"},
}

// checkText follows split. It says if a record that should be text is none, unless its first event could be read even so.
func (b *body) checkText(r *Record, splitErr error) error {
	isBinaryFormat := b.fixed != nil && !b.lines
	_, framed := schema.ID(r.Value)
	hasSchemaID := framed && !b.lines || schema.Header(r.Headers) != nil // whether or not that schema can be had
	if isBinaryFormat || hasSchemaID || startsAsText(r.Value) {
		return nil
	}
	if splitErr == nil && (len(b.pieces) == 0 || b.load(&b.pieces[0]) == nil) {
		return nil
	}
	reason := "the record is not text"
	for _, known := range signatures {
		if bytes.HasPrefix(r.Value, []byte(known.start)) {
			reason = "the record is not text in UTF-8, but " + known.name
		}
	}
	if errors.Is(splitErr, errNeitherKind) {
		reason += ", and does not start with the id of a schema"
	}
	const shown = 4 // too few for a user's id
	return fmt.Errorf("%s: it starts with % x", reason, r.Value[:min(shown, len(r.Value))])
}

// startsAsText lets a stray byte further on pass, as text in another encoding is read with U+FFFD in its place.
func startsAsText(record []byte) bool {
	if len(record) == 0 || bytes.HasPrefix(record, []byte(`{"`)) { // JSON's own reason is the better
		return true
	}
	const looked = 64
	isControl := func(c byte) bool { return c < ' ' && c != '\t' && c != '\n' && c != '\r' }
	return utf8.RuneStart(record[0]) && !slices.ContainsFunc(record[:min(looked, len(record))], isControl)
}
