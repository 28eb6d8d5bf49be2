package format

import (
	"errors"
	"fmt"
)

// Schema reads and writes the records of an encoding other than JSON. Many goroutines may use one.
//
// AppendJSON defines what a record means. A Picker is a faster way to some of the same values.
type Schema interface {
	// AppendJSON appends a record as JSON on one line. An error rejects the record, and is the dead letter's reason.
	AppendJSON(dst, record []byte) ([]byte, error)
	// NewPicker takes paths, and for each the Value to fill. Paths may repeat, or lead on from one another.
	NewPicker(paths []Path, values []*Value) Picker
	// Encode makes a record of a JSON event. An error names the field that does not fit.
	Encode(event []byte) ([]byte, error)
}

// Speller is a Schema whose fields have other names besides those in its JSON.
type Speller interface {
	// Spell returns a path in the names of the JSON.
	Spell(Path) Path
}

// Edition is the way in which a schema is compiled. Stored definitions keep theirs, as it decides outcomes.
type Edition uint8

// The editions.
const (
	Latest Edition = iota
	Former         // that of the readers before version 3
)

// Picker fills some Values from each record. One goroutine uses it.
type Picker interface {
	// Pick finds every Value absent, and sets those that the record has. They are valid until the next call.
	// It refuses the same records as AppendJSON does, unless it returns ErrIndirect.
	Pick(record []byte) error
}

// ErrIndirect is a Picker's way to leave a record to its JSON: one that is an array, or in which a path ends at
// an array or an object, or leads into a string that may hold JSON.
var ErrIndirect = errors.New("the record must be read as JSON")

// Reference is a schema that another one needs, under the name by which that one knows it.
type Reference struct {
	Name string `json:"name"`
	Text string `json:"text"`
}

// Limits on what is inside a record.
const (
	MaxDepth = 100
	// MaxJSONBytes bounds what AppendJSON appends, as a few bytes may stand for a long name, or for many empty items.
	MaxJSONBytes = 32 << 20
)

// What a Schema says of a record that passes them.
var (
	ErrDepth    = fmt.Errorf("the record is nested more than %d deep", MaxDepth)
	ErrJSONSize = fmt.Errorf("the record is over %d MiB as JSON", MaxJSONBytes>>20)
)

// Tagger is a schema whose fields may have tags, by which a Schema Registry's rules choose those to encrypt.
type Tagger interface {
	// Texts lists the fields of text or bytes that a path ends at, leads into, or has inside the value at its end.
	// An array takes no step of the path, and letter case is ignored.
	Texts(Path) []Tagged
}

// Tagged is a field, with the tags that its schema's text gives it.
type Tagged struct {
	FullName string
	Tags     []string
}

// TagsIn returns the tags among the properties of a field, in a schema that is written in JSON.
func TagsIn(properties map[string]any) (tags []string) {
	listed, _ := properties["confluent:tags"].([]any)
	for _, each := range listed {
		if tag, isText := each.(string); isText {
			tags = append(tags, tag)
		}
	}
	return tags
}
