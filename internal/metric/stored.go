package metric

import (
	"cmp"
	"encoding/json"
	"fmt"
)

// stored is a definition as the registry has it. An id covers these bytes, so their order must stay.
// The first fields hide those of the Definition, only to come before its others.
type stored struct {
	Kind        string   `json:"kind"`
	Types       []string `json:"types"`
	RemoveTypes []string `json:"remove_types,omitempty"`
	Type        Field    `json:"fields.type"`
	Time        Field    `json:"fields.ts"`
	Site        Field    `json:"fields.site"`
	*Definition
	// Reader is left out for the first version.
	Reader ReaderVersion `json:"reader,omitempty"`
}

// Stored returns the text that the registry has for the definition.
func (m *Definition) Stored() string {
	s := stored{m.Kind, m.Types, m.RemoveTypes, m.Type, m.Time, m.Site, m, m.Reader.OrLatest()}
	if m.Reader == Reader1 {
		s.Reader = 0
	}
	return JSON(s)
}

// Parse reads what Stored returned. Beside an error, what could not be read stays unset, and so differs from any settings.
func Parse(text string) (Definition, error) {
	var m Definition
	var version struct{ Reader ReaderVersion }
	err := cmp.Or(json.Unmarshal([]byte(text), &m), json.Unmarshal([]byte(text), &version))
	m.Reader = cmp.Or(version.Reader, Reader1)
	if err == nil && m.Reader > LatestReader {
		err = fmt.Errorf("it has version %d of the reader, which came with a later release; run that release", m.Reader)
	}
	return m, err
}

// JSON is for the parts of a definition, and for the other bodies that the registry holds. None of those can fail.
func JSON(value any) string {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err) // they hold only text and checked numbers
	}
	return string(text)
}
