package resend

import (
	"encoding/json"
	"strings"

	"github.com/headcount/headcount/internal/format/wire"
)

// The headers that carry a copy's original. Each part is in one of its own, as it stood, so that an erasure finds the ids in it.
const (
	OriginalHeader = "headcount-original"
	KeyHeader      = OriginalHeader + "-key"
	ValueHeader    = OriginalHeader + "-value"
	headerPrefix   = OriginalHeader + "-header:"
)

// Field is a header of a record.
type Field struct {
	Name    string
	Content []byte
}

// Original is the event that a copy stands for. A copy of a copy that was still wrong has the same one.
type Original struct {
	Letter Letter `json:"letter"`
	// Part tells apart the events of a copy that had several. It is empty for the first, and for a copy of one event.
	Part  string `json:"part,omitempty"`
	Topic string `json:"topic,omitempty"`
	Time  int64  `json:"time"` // the record's, in milliseconds, or below 0 if it had none
	// Frame came before Value. Transcribed says that Value is the JSON which the record's schema made of it.
	Frame       []byte `json:"frame,omitempty"`
	Transcribed bool   `json:"transcribed,omitempty"`

	Key     []byte  `json:"-"`
	Value   []byte  `json:"-"` // empty if it could not be carried
	Headers []Field `json:"-"`
}

// Fields returns the headers that carry it.
func (o *Original) Fields() []Field {
	about, _ := json.Marshal(o) // it has only text and numbers
	fields := []Field{{OriginalHeader, about}}
	if len(o.Value) == 0 {
		return fields
	}
	fields = append(fields, Field{ValueHeader, o.Value})
	if len(o.Key) > 0 {
		fields = append(fields, Field{KeyHeader, o.Key})
	}
	for _, f := range o.Headers {
		fields = append(fields, Field{headerPrefix + f.Name, f.Content})
	}
	return fields
}

// CarriesOriginal reports whether a header is one of those.
func CarriesOriginal(name string) bool {
	return name == OriginalHeader || name == KeyHeader || name == ValueHeader || strings.HasPrefix(name, headerPrefix)
}

// FindOriginal takes headers as they are on the wire, and refers to their bytes. It returns nil if they name no original.
func FindOriginal(headers []byte) *Original {
	o, named := new(Original), false
	for name, content := range wire.Headers(headers) {
		switch own, carried := strings.CutPrefix(string(name), headerPrefix); {
		case carried:
			o.Headers = append(o.Headers, Field{own, content})
		case own == OriginalHeader:
			named = json.Unmarshal(content, o) == nil && o.Letter.Partition >= 0 && o.Letter.Position >= 0
		case own == KeyHeader:
			o.Key = content
		case own == ValueHeader:
			o.Value = content
		}
	}
	if !named {
		return nil
	}
	return o
}
