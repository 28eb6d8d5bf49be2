package avro

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"math"
	"strconv"

	"github.com/google/uuid"

	"github.com/headcount/headcount/internal/format"
)

// speller says what a scalar means. Both the JSON and the picker use it, so they agree.
// A Value's text is in the record, in the schema, or in the buffer until the next call.
type speller struct{ buffer []byte }

func (s *speller) scalar(r *reader, n *node) format.Value {
	switch n.kind {
	case kindInt, kindLong:
		return s.integer(n, r.integer(n))
	case kindString, kindBytes, kindFixed:
		return s.bytes(n, r.bytes(n))
	case kindEnum:
		return format.Value{Text: r.symbol(n), Type: format.String}
	case kindBoolean:
		return s.keep(strconv.AppendBool(s.buffer[:0], r.boolean()), format.Boolean)
	case kindFloat:
		if b := r.take(4); b != nil {
			return s.float(float64(math.Float32frombits(binary.LittleEndian.Uint32(b))), 32)
		}
	case kindDouble:
		if b := r.take(8); b != nil {
			return s.float(math.Float64frombits(binary.LittleEndian.Uint64(b)), 64)
		}
	}
	return format.Value{}
}

func (s *speller) keep(text []byte, typ format.Type) format.Value {
	s.buffer = text
	return format.Value{Text: text, Type: typ}
}

func (s *speller) integer(n *node, x int64) format.Value {
	if n.meaning == asItself {
		return s.keep(strconv.AppendInt(s.buffer[:0], x, 10), format.Integer)
	}
	return s.keep(n.appendTime(s.buffer[:0], x))
}

func (s *speller) float(x float64, bits int) format.Value {
	return s.keep(format.AppendFloat(s.buffer[:0], x, bits))
}

func (s *speller) bytes(n *node, b []byte) format.Value {
	switch {
	case n.meaning == asDecimal:
		return s.keep(format.AppendDecimal(s.buffer[:0], b, n.scale))
	case n.meaning == asBase64:
		return s.keep(base64.StdEncoding.AppendEncode(s.buffer[:0], b), format.String)
	case n.meaning == asUUID && n.kind == kindFixed && len(b) == len(uuid.Nil):
		return s.keep(appendUUID(s.buffer[:0], uuid.UUID(b)), format.String)
	case n.meaning == asUUID && len(b) == uuidLength && bytes.ContainsAny(b, "ABCDEF"):
		if id, err := uuid.ParseBytes(b); err == nil {
			return s.keep(appendUUID(s.buffer[:0], id), format.String)
		}
	case n.kind != kindString && (!format.IsText(b) || isHex(b)):
		return s.keep(hex.AppendEncode(append(s.buffer[:0], "0x"...), b), format.String)
	}
	return format.Value{Text: format.Valid(b), Type: format.String}
}

// isHex reports whether Encode reads text as hex. Bytes that hold such text are spelled in hex too, so that they come back the same.
func isHex(text []byte) bool {
	digits, marked := bytes.CutPrefix(text, []byte("0x"))
	return marked && len(digits)%2 == 0 && len(bytes.TrimLeft(digits, "0123456789abcdefABCDEF")) == 0
}

const uuidLength = 36

func appendUUID(dst []byte, id uuid.UUID) []byte {
	for _, group := range [...][]byte{id[:4], id[4:6], id[6:8], id[8:10]} {
		dst = append(hex.AppendEncode(dst, group), '-')
	}
	return hex.AppendEncode(dst, id[10:])
}
