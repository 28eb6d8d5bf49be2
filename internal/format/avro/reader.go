package avro

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/headcount/headcount/internal/format"
)

var (
	errShort    = errors.New("the Avro record ends too soon")
	errTrailing = errors.New("the Avro record has bytes after its end")
	errNumber   = errors.New("the Avro record has a number too large for its type")
	errBoolean  = errors.New("the Avro record has a boolean that is neither 0 nor 1")
	errLength   = errors.New("the Avro record has a negative length")
	errUnion    = errors.New("the Avro record has a union branch that its schema lacks")
	errEnum     = errors.New("the Avro record has an enum symbol that its schema lacks")
	errBlock    = errors.New("the Avro record has a block of the wrong size")
	errItems    = fmt.Errorf("the Avro record has more than %d fields and items", maxItems)
	errDecimal  = fmt.Errorf("the Avro record has a decimal of more than %d bytes", maxDecimalBytes)
)

var null = &node{kind: kindNull}

// reader takes values from a record and checks them. It keeps the first fault, after which what it gives means nothing.
type reader struct {
	data  []byte
	at    int
	items int
	err   error
}

func (r *reader) fail(err error) {
	if r.err == nil {
		r.err = err
	}
	r.at = len(r.data)
}

// end returns the first fault of a record that has been read to its end.
func (r *reader) end() error {
	if r.err == nil && r.at < len(r.data) {
		return errTrailing
	}
	return r.err
}

func (r *reader) long() int64 {
	var u uint64
	for i, c := range r.data[r.at:] {
		if i == binary.MaxVarintLen64-1 && c > 1 {
			r.fail(errNumber)
			return 0
		}
		u |= uint64(c&0x7f) << (7 * i & 63)
		if c < 0x80 {
			r.at += i + 1
			return int64(u>>1) ^ -int64(u&1)
		}
	}
	r.fail(errShort)
	return 0
}

func (r *reader) integer(n *node) int64 {
	x := r.long()
	if n.kind == kindInt && x != int64(int32(x)) {
		r.fail(errNumber)
		return 0
	}
	return x
}

func (r *reader) take(length int64) []byte {
	switch {
	case length < 0:
		r.fail(errLength)
	case length > int64(len(r.data)-r.at):
		r.fail(errShort)
	default:
		r.at += int(length)
		return r.data[r.at-int(length) : r.at : r.at]
	}
	return nil
}

// bytes takes a string, bytes or a fixed.
func (r *reader) bytes(n *node) []byte {
	length := int64(n.size)
	if n.kind != kindFixed {
		length = r.long()
	}
	if n.meaning == asDecimal && length > maxDecimalBytes {
		r.fail(errDecimal)
	}
	return r.take(length)
}

func (r *reader) boolean() bool {
	b := r.take(1)
	if b != nil && b[0] > 1 {
		r.fail(errBoolean)
	}
	return b != nil && b[0] == 1
}

func (r *reader) symbol(n *node) []byte {
	i := r.long()
	if uint64(i) >= uint64(len(n.symbols)) {
		r.fail(errEnum)
		return nil
	}
	return n.symbols[i]
}

// resolve returns the type of the next value, which for a union is the branch that the record took.
func (r *reader) resolve(n *node) *node {
	if n.kind != kindUnion {
		return n
	}
	return r.branch(n)
}

func (r *reader) branch(n *node) *node {
	i := r.long()
	if uint64(i) >= uint64(len(n.branches)) {
		r.fail(errUnion)
		return null
	}
	return n.branches[i]
}

// admit reports whether to read so many items of a value that has depth others around it.
func (r *reader) admit(items uint64, depth int) bool {
	switch {
	case depth >= format.MaxDepth:
		r.fail(format.ErrDepth)
	case items > uint64(maxItems-r.items):
		r.fail(errItems)
	default:
		r.items += int(items)
	}
	return r.err == nil
}

// blocks calls each to take every item of an array or a map.
func (r *reader) blocks(depth int, each func()) {
	for {
		count := r.long()
		sized := count < 0
		var size int64
		if sized {
			count, size = -count, r.long()
		}
		if !r.admit(uint64(count), depth) || count == 0 {
			return
		}
		start := r.at
		for ; count > 0 && r.err == nil; count-- {
			each()
		}
		if sized && size != int64(r.at-start) {
			r.fail(errBlock)
		}
	}
}

// skip checks a value that nobody wants.
func (r *reader) skip(n *node, depth int) {
	n = r.resolve(n)
	switch n.kind {
	case kindBoolean:
		r.boolean()
	case kindInt, kindLong:
		r.integer(n)
	case kindFloat:
		r.take(4)
	case kindDouble:
		r.take(8)
	case kindString, kindBytes, kindFixed:
		r.bytes(n)
	case kindEnum:
		r.symbol(n)
	case kindArray, kindMap:
		r.blocks(depth, func() {
			if n.kind == kindMap {
				r.take(r.long())
			}
			r.skip(n.item, depth+1)
		})
	case kindRecord:
		if r.admit(uint64(len(n.fields)), depth) {
			for i := range n.fields {
				r.skip(n.fields[i].node, depth+1)
			}
		}
	}
}
