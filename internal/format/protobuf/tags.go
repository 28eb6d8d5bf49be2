package protobuf

import (
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/headcount/headcount/internal/format"
)

// Texts makes a message a format.Tagger.
func (m *message) Texts(path format.Path) []format.Tagged {
	search := textSearch{entered: map[entry]bool{}}
	search.enter(m, m.Spell(path))
	return search.found
}

type textSearch struct {
	found   []format.Tagged
	entered map[entry]bool // as messages may hold themselves
}

type entry struct {
	message   *message
	stepsLeft int
}

func (s *textSearch) enter(m *message, path format.Path) {
	at := entry{m, len(path)}
	if s.entered[at] {
		return
	}
	s.entered[at] = true
	for _, f := range m.fields {
		rest, leads := path.Through(f.name)
		if !leads {
			continue
		}
		value := f
		if f.isMap {
			value, rest = f.mapValue(), rest.Rest()
		}
		switch {
		case value.message != nil && value.message.shape == plain:
			s.enter(value.message, rest)
		case value.mayBeText():
			s.found = append(s.found, format.Tagged{FullName: string(f.desc.FullName()), Tags: tagsOf(f.desc)})
		}
	}
}

// mayBeText is for a field whose message, if it has one, is well known.
func (f *field) mayBeText() bool {
	switch {
	case f.message == nil:
		return f.kind == protoreflect.StringKind || f.kind == protoreflect.BytesKind
	case f.message.shape == wrapper:
		return f.message.fields[0].mayBeText()
	}
	return !f.message.shape.scalar()
}

// tagsOf reads the options as bytes, which are the same whether the schema came as source or as a descriptor.
func tagsOf(desc protoreflect.FieldDescriptor) (tags []string) {
	const fieldMeta, tagsInMeta = 1088, 3
	options, _ := proto.Marshal(desc.Options()) // they were compiled
	for _, meta := range contentsAt(options, fieldMeta) {
		for _, tag := range contentsAt(meta, tagsInMeta) {
			tags = append(tags, string(tag))
		}
	}
	return tags
}

// contentsAt returns each occurrence of a field that holds a string or a message.
func contentsAt(encoded []byte, number int32) (contents [][]byte) {
	for len(encoded) > 0 {
		var t token
		encoded, _ = t.read(encoded, 0) // The library wrote it.
		if t.number == number && t.wire == protowire.BytesType {
			contents = append(contents, t.data)
		}
	}
	return contents
}
