// Package format says what the decoder needs of an encoding of records.
//
// JSON is the common ground. Every other encoding is a [Schema], whose AppendJSON defines what a record means, and is what a dead
// letter keeps. Paths, batches, dead letters and the commands are therefore written once, for JSON. A [Picker] is only a faster way
// to the same values, and may leave to the JSON whatever is hard. Which way a record goes depends on the paths of all the metrics
// that read it, so the two must agree, or a replay would not. Each format's tests hold its picker against its JSON.
//
// To add a format:
//
//  1. Implement [Schema] in a folder below this one. The smallest is tsv. Encode is for `send`, and package input has its spellings.
//  2. Add a case to Text.Compile in package schema.
//  3. Add its settings to config/format.go, and describe it in docs/formats.md.
//
// Once released, what a record means is fixed, as stored figures depend on it. A change needs a new [Edition].
package format

import (
	"encoding/binary"
	"strings"
	"time"
)

// Path is the names that lead to a value, from the outside in.
type Path []string

// Through reports whether a path leads through a field, and returns what is left of it then. An empty path takes in every field.
func (p Path) Through(name string) (rest Path, leads bool) {
	return p.Rest(), len(p) == 0 || strings.EqualFold(p[0], name)
}

// Rest is the path without its first name, if it has one.
func (p Path) Rest() Path { return p[min(1, len(p)):] }

// Value is what a record has at a path.
type Value struct {
	Text []byte // valid UTF-8; all but a string's is JSON
	Type Type
	// Usual is the decoder's note that it has found the text to be an id as it stands. A format leaves it false.
	Usual bool
}

// Type is the sort of a Value.
type Type uint8

// The types, in order of how many roles they can play: up to Integer an id, up to Fraction a time, and up to Boolean a filter's field.
const (
	Absent Type = iota // or null
	String
	Raw // a JSON string that still has its escapes, so that no time goes into one that no metric looks at
	Integer
	Fraction
	Boolean
	Array
	Object
	Moment // a time, whose text is what AppendMoment gives. It stands for the string that AppendTime gives
	Unset  // a number that is 0 or was left out, which Protobuf cannot tell apart. It has no text
	Failed // a computed field, whose text says why
)

var names = [...]string{Integer: "a number", Fraction: "a fraction", Boolean: "a boolean", Array: "an array", Object: "an object"}

// String names a type that is in the wrong place.
func (t Type) String() string { return names[t] }

// UnsetInJSON is how a Schema's JSON spells an Unset number. It spells no other number so.
const UnsetInJSON = "-0"

// AppendMoment takes microseconds since 1970. It spares an event's time being printed and parsed again.
func AppendMoment(dst []byte, micros int64) []byte {
	return binary.LittleEndian.AppendUint64(dst, uint64(micros))
}

// Micros returns the time of a Moment.
func (v *Value) Micros() int64 { return int64(binary.LittleEndian.Uint64(v.Text)) }

// AppendTime appends microseconds since 1970 as RFC 3339, in UTC.
func AppendTime(dst []byte, micros int64) []byte {
	return time.UnixMicro(micros).UTC().AppendFormat(dst, time.RFC3339Nano)
}

// AppendValue appends a scalar that a Schema has read, as JSON.
func AppendValue(dst []byte, v Value) []byte {
	switch v.Type {
	case Absent:
		return append(dst, "null"...)
	case String:
		return AppendString(dst, v.Text)
	case Moment:
		return append(AppendTime(append(dst, '"'), v.Micros()), '"')
	case Unset:
		return append(dst, UnsetInJSON...)
	}
	return append(dst, v.Text...)
}
