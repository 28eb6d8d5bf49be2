package decode

import (
	"slices"
	"strings"

	"github.com/headcount/headcount/internal/format"
	"github.com/headcount/headcount/internal/format/json"
)

// maxDecodings is far more schemas than share a topic.
const maxDecodings = 256

// decoding is a body's paths, bound to one schema.
type decoding struct {
	schema format.Schema // nil for JSON
	picker format.Picker
	event  scan
	levels []level // of events_at, from the outside in
}

// level reads the objects that lie so many steps along events_at. Its values are those of the body's paths, and then those of its ways.
type level struct {
	scan
	ways []int // the step at which each way down arrives, the most nested first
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
	d.event.transcribed = s != nil
	d.event.values = d.event.Bind(spell(s, b.eventsAt, b.paths))
	d.levels = make([]level, len(b.eventsAt))
	for depth := range d.levels {
		l, paths := &d.levels[depth], slices.Clone(b.paths)
		if b.edition == format.Former { // which goes to the events in one step, and through no array
			paths, l.ways = append(paths, b.eventsAt[depth:]), []int{len(b.eventsAt)}
		} else {
			for end := depth + 1; end <= len(b.eventsAt); end++ {
				paths, l.ways = append(paths, format.Path{strings.Join(b.eventsAt[depth:end], ".")}), append(l.ways, end)
			}
		}
		l.transcribed = s != nil
		l.values = l.Bind(spell(s, b.eventsAt[:depth], paths))
	}
	if b.eventsAt == nil && s != nil {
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
