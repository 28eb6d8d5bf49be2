// Package format says what the decoder needs of an encoding of records. Each folder below it is one encoding.
package format

// Format picks the values that metrics need out of records. One goroutine uses it.
type Format interface {
	// Bind is called once, before any Read. It returns, for each path, the Value that Read will fill.
	Bind(paths []Path) []*Value
	// Read sets every bound Value from one record, which is not empty. They are valid until the next Read.
	// An error rejects the record, and is the dead letter's reason.
	Read(record []byte) error
	// Finish gives a Raw value its true type and text. So no time goes into values that no metric looks at.
	Finish(*Value)
}

// Path is the names that lead to a value, from the outside in.
type Path []string

// Value is what a record has at a path.
type Value struct {
	Text []byte // valid UTF-8; a number is in decimal
	Type Type
}

// Type is the sort of a Value.
type Type uint8

// The types, in order of how many roles they can play: up to Integer an id, up to Fraction a time, and up to Boolean a filter's field.
const (
	Absent Type = iota // or null
	String
	Raw // still spelled in the format's own way; see Format.Finish
	Integer
	Fraction
	Boolean
	Array
	Object
)

var names = [...]string{Fraction: "a fraction", Boolean: "a boolean", Array: "an array", Object: "an object"}

// String names a type that is in the wrong place.
func (t Type) String() string { return names[t] }
