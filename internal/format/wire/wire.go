// Package wire reads the numbers and strings inside a Kafka record.
//
// It gives slices of the fetched bytes. So a record's headers stay as Kafka sent them, and cost nothing until they are asked for.
package wire

import (
	"encoding/binary"
	"iter"
)

// Varint, like Bytes, returns a nil rest for malformed or nil input, so that one check serves a chain.
func Varint(b []byte) (v int64, rest []byte) {
	if len(b) > 0 && b[0] < 0x80 {
		return int64(b[0]>>1) ^ -int64(b[0]&1), b[1:]
	}
	if len(b) > 1 && b[1] < 0x80 {
		u := int64(b[0]&0x7f) | int64(b[1])<<7
		return u>>1 ^ -(u & 1), b[2:]
	}
	v, n := binary.Varint(b)
	if n <= 0 {
		return 0, nil
	}
	return v, b[n:]
}

// Bytes reads a length, and then so many bytes. A negative length is null.
func Bytes(b []byte) (field, rest []byte) {
	n, b := Varint(b)
	if n < 0 {
		return nil, b
	}
	if n > int64(len(b)) {
		return nil, nil
	}
	return b[:n:n], b[n:]
}

// Headers gives the name and the content of each header of a record.
func Headers(b []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(name, content []byte) bool) {
		for _, rest := Varint(b); len(rest) > 0; {
			var name, content []byte
			name, rest = Bytes(rest)
			content, rest = Bytes(rest)
			if !yield(name, content) {
				return
			}
		}
	}
}

// AppendHeader adds a header to those of a record.
func AppendHeader(headers []byte, name string, content []byte) []byte {
	count, rest := Varint(headers)
	headers = append(binary.AppendVarint(nil, count+1), rest...)
	for _, text := range [][]byte{[]byte(name), content} {
		headers = append(binary.AppendVarint(headers, int64(len(text))), text...)
	}
	return headers
}
