package protobuf

import (
	"slices"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/headcount/headcount/internal/format"
)

// message is a format.Schema. It holds what a descriptor says in a form that is quick to consult.
type message struct {
	desc     protoreflect.MessageDescriptor
	file     *File
	shape    shape
	fields   []*field // in declared order
	defaults []*field // those that have a fallback
	numbered table[*field]
	nested   []*message // by message index
	weight   int        // bounds the JSON of one such message, apart from its strings, its items and the messages inside it
}

type field struct {
	desc     protoreflect.FieldDescriptor
	name     string
	kind     protoreflect.Kind
	wire     protowire.Type
	index    int
	slot     int // the index, or for all the members of a oneof that of the first
	oneof    bool
	list     bool // repeated, and not a map
	isMap    bool
	implicit bool // it has no presence
	fallback *raw // what it holds when it is not on the wire, or nil if it is then absent
	levels   int  // how much deeper than its message it nests the JSON
	message  *message
	enum     *enum
}

// table finds things by number. Most numbers are small, and are spared the hashing.
type table[T any] struct {
	low  []T
	high map[int32]T
}

func (t *table[T]) set(number int32, v T) {
	if number < 0 || number >= 1024 {
		if t.high == nil {
			t.high = map[int32]T{}
		}
		t.high[number] = v
		return
	}
	t.low = append(t.low, make([]T, max(0, int(number)+1-len(t.low)))...)
	t.low[number] = v
}

func (t *table[T]) get(number int32) T {
	if uint(number) < uint(len(t.low)) {
		return t.low[number]
	}
	return t.high[number]
}

// The most bytes of JSON for a byte of a string, for a field's punctuation and number, and for a well-known scalar.
const byteWeight, fieldWeight, scalarWeight = 6, 32, 400

// link fills in the fields, once every message is declared.
func (m *message) link() {
	m.weight = fieldWeight
	for i := range m.desc.Fields().Len() {
		f := m.newField(m.desc.Fields().Get(i))
		m.fields = append(m.fields, f)
		m.numbered.set(int32(f.desc.Number()), f)
		m.weight += fieldWeight + len(f.name)
		if f.fallback != nil {
			m.defaults = append(m.defaults, f)
			m.weight += byteWeight * len(f.fallback.data)
		}
		if f.enum != nil {
			m.weight += f.enum.weight
		}
	}
	switch {
	case m.shape.scalar():
		m.weight += scalarWeight
	case m.shape == anyMessage: // Only printing it tells what it holds, and whether that is sound.
		m.weight += format.MaxJSONBytes
	}
}

func (m *message) newField(desc protoreflect.FieldDescriptor) *field {
	f := &field{desc: desc, name: string(desc.Name()), kind: desc.Kind(), wire: wireType(desc.Kind())}
	f.index, f.slot = desc.Index(), desc.Index()
	f.list, f.isMap = desc.IsList(), desc.IsMap()
	if oneof := desc.ContainingOneof(); oneof != nil && oneof.Fields().Len() > 1 {
		f.oneof, f.slot = true, oneof.Fields().Get(0).Index()
	}
	f.implicit = !desc.HasPresence() && !f.list && !f.isMap && m.shape != mapEntry
	if f.implicit || m.shape == mapEntry || desc.HasDefault() && desc.ContainingOneof() == nil {
		f.fallback = defaultOf(desc)
	}
	if desc.Enum() != nil {
		f.enum = m.file.enum(desc.Enum())
	}
	if desc.Message() != nil {
		f.message = m.file.messages[string(desc.Message().FullName())]
	}
	if (f.list || f.isMap) && m.shape != jsonStruct && m.shape != jsonList {
		f.levels++
	}
	if m.shape != mapEntry {
		f.levels += f.message.levels()
	}
	return f
}

// levels is 1 if a message may be an object or an array of its own in JSON. m may be nil.
func (m *message) levels() int {
	if m == nil || m.shape == mapEntry || m.shape == jsonValue {
		return 0
	}
	return 1
}

// linkMaps charges each map for its values, as an entry that leaves out a message still prints one.
func (m *message) linkMaps() {
	for _, f := range m.fields {
		if f.isMap && f.mapValue().message != nil {
			f.levels += f.mapValue().message.levels()
			f.message.weight += f.mapValue().message.weight
		}
	}
}

func (f *field) mapKey() *field   { return f.message.fields[0] }
func (f *field) mapValue() *field { return f.message.fields[1] }

// named finds a field by its declared name or its JSON name. The exact case wins.
func (m *message) named(name string) *field {
	for _, same := range []func(a, b string) bool{func(a, b string) bool { return a == b }, strings.EqualFold} {
		i := slices.IndexFunc(m.fields, func(f *field) bool { return same(f.name, name) })
		if i < 0 {
			i = slices.IndexFunc(m.fields, func(f *field) bool { return same(f.desc.JSONName(), name) })
		}
		if i >= 0 {
			return m.fields[i]
		}
	}
	return nil
}

// Spell returns a path in the declared names that AppendJSON prints. A map's keys, and names that are no field's, stay as they are.
func (m *message) Spell(path format.Path) format.Path {
	path = slices.Clone(path)
	for i := 0; i < len(path) && m != nil && m.shape == plain; i++ {
		f := m.named(path[i])
		if f == nil {
			break
		}
		path[i] = f.name
		if f.isMap {
			f = f.mapValue()
			i++
		}
		m = f.message
	}
	return path
}
