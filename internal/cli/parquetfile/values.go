package parquetfile

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"math"
	"strconv"
	"unicode"
	"unicode/utf8"

	"github.com/google/uuid"
	"github.com/parquet-go/parquet-go"
	metadata "github.com/parquet-go/parquet-go/format"

	"github.com/headcount/headcount/internal/format"
)

// speller appends a value that is not null, as JSON.
type speller func(dst []byte, v parquet.Value) []byte

// spellerOf goes by the library's type, which also stands for the annotations of old files. That has no floats of 16 bits.
func spellerOf(t parquet.Type, element *metadata.SchemaElement, isTime bool) speller {
	logical := t.LogicalType()
	if logical == nil {
		logical = &element.LogicalType
	}
	switch l := logical.Value.(type) {
	case *metadata.StringType, *metadata.EnumType:
		return func(dst []byte, v parquet.Value) []byte { return format.AppendString(dst, v.ByteArray()) }
	case *metadata.JsonType:
		return appendEmbedded
	case *metadata.UUIDType:
		return func(dst []byte, v parquet.Value) []byte {
			return format.AppendString(dst, []byte(uuid.UUID(v.ByteArray()).String()))
		}
	case *metadata.DecimalType:
		return decimals(l, t.Kind())
	case *metadata.Float16Type:
		return func(dst []byte, v parquet.Value) []byte {
			return appendFloat(dst, halfFloat(binary.LittleEndian.Uint16(v.ByteArray())), 32)
		}
	case *metadata.DateType:
		return appendDate
	case *metadata.TimeType:
		return timesOfDay(l.Unit.Value.Duration())
	case *metadata.TimestampType:
		return timestamps(l.Unit.Value.Duration(), l.IsAdjustedToUTC)
	case *metadata.IntType:
		if isTime && !l.IsSigned && l.BitWidth == 16 { // ClickHouse's Date, which as a number would be a second in 1970
			return appendDate
		}
		if !l.IsSigned {
			return appendUnsigned
		}
	}
	return appendPlain
}

// appendPlain takes a value whose type has no annotation that matters.
func appendPlain(dst []byte, v parquet.Value) []byte {
	switch v.Kind() {
	case parquet.Boolean:
		return strconv.AppendBool(dst, v.Boolean())
	case parquet.Int32:
		return strconv.AppendInt(dst, int64(v.Int32()), 10)
	case parquet.Int64:
		return strconv.AppendInt(dst, v.Int64(), 10)
	case parquet.Int96:
		return appendInt96(dst, v)
	case parquet.Float:
		return appendFloat(dst, float64(v.Float()), 32)
	case parquet.Double:
		return appendFloat(dst, v.Double(), 64)
	case parquet.FixedLenByteArray:
		return appendBytes(dst, v.ByteArray(), bytes.TrimRight(v.ByteArray(), "\x00"))
	}
	return appendBytes(dst, v.ByteArray(), v.ByteArray())
}

func appendUnsigned(dst []byte, v parquet.Value) []byte {
	if v.Kind() == parquet.Int32 {
		return strconv.AppendUint(dst, uint64(v.Uint32()), 10)
	}
	return strconv.AppendUint(dst, v.Uint64(), 10)
}

// appendFloat takes NaN for no value, as data frames do, and as it is in a CSV file.
func appendFloat(dst []byte, x float64, bits int) []byte {
	if math.IsNaN(x) {
		return append(dst, null...)
	}
	var buffer [32]byte
	text, typ := format.AppendFloat(buffer[:0], x, bits)
	return format.AppendValue(dst, format.Value{Text: text, Type: typ})
}

// halfFloat reads IEEE 754's binary16.
func halfFloat(bits uint16) float64 {
	sign, exponent, fraction := 1-2*float64(bits>>15), int(bits>>10&31), float64(bits&1023)
	switch {
	case exponent == 0:
		return sign * math.Ldexp(fraction, -24)
	case exponent < 31:
		return sign * math.Ldexp(1024+fraction, exponent-25)
	case fraction == 0:
		return math.Inf(int(sign))
	}
	return math.NaN()
}

func decimals(t *metadata.DecimalType, kind parquet.Kind) speller {
	const mostDigits = 1000 // so that a damaged scale asks for no memory
	scale := int(min(max(t.Scale, -mostDigits), mostDigits))
	return func(dst []byte, v parquet.Value) []byte {
		var unscaled []byte
		switch kind {
		case parquet.Int32:
			unscaled = binary.BigEndian.AppendUint32(nil, v.Uint32())
		case parquet.Int64:
			unscaled = binary.BigEndian.AppendUint64(nil, v.Uint64())
		default:
			unscaled = v.ByteArray()
		}
		dst, _ = format.AppendDecimal(dst, unscaled, scale)
		return dst
	}
}

// appendBytes gives the text that some bytes hold, or else all of them in hex. Many writers do not mark their strings,
// so text may have line ends and tabs.
func appendBytes(dst, all, text []byte) []byte {
	isBinary := func(r rune) bool { return unicode.IsControl(r) && !unicode.IsSpace(r) }
	if utf8.Valid(text) && !bytes.ContainsFunc(text, isBinary) {
		return format.AppendString(dst, text)
	}
	return append(hex.AppendEncode(append(dst, `"0x`...), all), '"')
}

// appendEmbedded puts a column of JSON into the event. What is not JSON after all is kept as a string.
func appendEmbedded(dst []byte, v parquet.Value) []byte {
	event := bytes.NewBuffer(dst)
	if json.Compact(event, format.Valid(v.ByteArray())) != nil {
		return format.AppendString(dst, v.ByteArray())
	}
	return event.Bytes()
}
