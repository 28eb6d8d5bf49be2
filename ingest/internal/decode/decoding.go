package decode

import (
	"slices"

	"github.com/headcount/headcount/internal/format"
	"github.com/headcount/headcount/internal/format/json"
)

// maxDecodings is far more schemas than share a topic.
const maxDecodings = 256

// decoding is a body's paths, bound to one schema.
type decoding struct {
	schema format.Schema // nil for JSON
	picker format.Picker
	// With events_at, wrapper reads a record for that path, and after it for the others.
	event, wrapper scan
}

// scan reads JSON, which may be a schema's.
type scan struct {
	json.Format
	values      []*format.Value
	transcribed bool
}

func (s *scan) read(text []byte) error {
	err := s.Read(text)
	if s.transcribed {
		for _, v := range s.values {
			if v.Type == format.Integer && string(v.Text) == format.UnsetInJSON {
				*v = format.Value{Type: format.Unset}
			}
		}
	}
	return err
}

// decodingOf also makes it the one in use.
func (b *body) decodingOf(s format.Schema) *decoding {
	if b.decoding != nil && b.decoding.schema == s {
		return b.decoding
	}
	if b.decodings == nil || len(b.decodings) > maxDecodings {
		b.decodings = map[format.Schema]*decoding{}
	}
	if b.decodings[s] == nil {
		b.decodings[s] = b.newDecoding(s)
	}
	b.decoding = b.decodings[s]
	return b.decoding
}

func (b *body) newDecoding(s format.Schema) *decoding {
	d := &decoding{schema: s}
	d.event.transcribed, d.wrapper.transcribed = s != nil, s != nil
	d.event.values = d.event.Bind(spell(s, b.eventsAt, b.paths))
	if b.eventsAt != nil {
		d.wrapper.values = d.wrapper.Bind(spell(s, nil, slices.Concat([]format.Path{b.eventsAt}, b.paths)))
	} else if s != nil {
		d.picker = s.NewPicker(b.paths, b.values)
	}
	return d
}

// spell gives paths, which lead on from a prefix, the names that a schema's JSON has.
func spell(s format.Schema, prefix format.Path, paths []format.Path) []format.Path {
	speller, differs := s.(format.Speller)
	if !differs {
		return paths
	}
	spelled := make([]format.Path, len(paths))
	for i, path := range paths {
		spelled[i] = speller.Spell(slices.Concat(prefix, path))[len(prefix):]
	}
	return spelled
}
