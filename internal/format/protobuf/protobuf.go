// Package protobuf is the format of records that are Protobuf messages, read by a schema that is compiled at run time.
//
// Libraries compile schemas and write records. Reading is done here, in three parts:
//
//   - The printer defines what a record means, by all of Protobuf's rules: occurrences merge, and a oneof's last member wins.
//   - The picker takes the wanted values in one pass, from records as serializers write them. It leaves others to the printer.
//   - The checker finds faults for both, so that they refuse alike.
//
// dynamicpb is the tests' oracle, and cannot be the reader. Parsing a flat event takes it 30 times as long as picking, and twice
// as long as printing. It also refuses a string that is not UTF-8, and panics on some maps, where stored figures count the record.
package protobuf

import (
	"errors"
	"fmt"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	"github.com/headcount/headcount/internal/format"
)

// File is a compiled schema. It never changes, so many goroutines may use one.
// Each Schema that it returns is also a format.Speller.
type File struct {
	pkg      string
	top      []*message
	messages map[string]*message // by full name, with those of the imports
	enums    map[protoreflect.FullName]*enum
}

func newFile(root protoreflect.FileDescriptor, files *protoregistry.Files, declaresEntries bool) *File {
	f := &File{pkg: string(root.Package()), messages: map[string]*message{}, enums: map[protoreflect.FullName]*enum{}}
	files.RangeFiles(func(file protoreflect.FileDescriptor) bool {
		messages := f.declare(file.Messages(), declaresEntries)
		if file == root {
			f.top = messages
		}
		return true
	})
	for _, m := range f.messages {
		m.link()
	}
	for _, m := range f.messages {
		m.linkMaps()
	}
	return f
}

// declare adds messages, and returns them by message index.
//
// Confluent's Java serializer counts the messages that the registered text writes out, so not the entries of a map<K, V>.
// Python's counts all that the descriptor has, and registers the descriptor. An index beyond the written messages can only
// have been counted the second way.
func (f *File) declare(list protoreflect.MessageDescriptors, declaresEntries bool) []*message {
	var all, written []*message
	for i := range list.Len() {
		desc := list.Get(i)
		m := &message{desc: desc, file: f, shape: shapeOf(desc), nested: f.declare(desc.Messages(), declaresEntries)}
		f.messages[string(desc.FullName())] = m
		all = append(all, m)
		if declaresEntries || m.shape != mapEntry {
			written = append(written, m)
		}
	}
	return append(written, all[len(written):]...)
}

// Named finds a message by its full name, or by its name within the package. No name stands for the only top-level message.
func (f *File) Named(message string) (format.Schema, error) {
	if message == "" && len(f.top) == 1 {
		return f.top[0], nil
	}
	for _, name := range []string{strings.TrimPrefix(message, "."), f.pkg + "." + message} {
		if m := f.messages[name]; m != nil && m.shape != mapEntry {
			return m, nil
		}
	}
	var names []string
	for _, m := range f.top {
		names = append(names, string(m.desc.FullName()))
	}
	switch {
	case len(names) == 0:
		return nil, errors.New("the schema declares no message")
	case message == "":
		return nil, fmt.Errorf("the schema has several messages, so name one of %s", strings.Join(names, ", "))
	}
	return nil, fmt.Errorf("the schema has no message %q, only %s", message, strings.Join(names, ", "))
}

var errIndexes = errors.New("the Protobuf record's message indexes name no message of its schema")

// Indexed reads the message indexes that follow the schema id in Confluent's framing. It returns their message, and what follows.
func (f *File) Indexed(b []byte) (s format.Schema, record []byte, err error) {
	if len(b) > 0 && b[0] == 0 && len(f.top) > 0 {
		return f.top[0], b[1:], nil
	}
	count, b, err := readIndex(b)
	if err != nil {
		return nil, nil, err
	}
	var m *message
	for choices := f.top; count > 0; count-- {
		var index int64
		if index, b, err = readIndex(b); err != nil {
			return nil, nil, err
		}
		if index < 0 || index >= int64(len(choices)) {
			return nil, nil, errIndexes
		}
		m = choices[index]
		choices = m.nested
	}
	if m == nil || m.shape == mapEntry {
		return nil, nil, errIndexes
	}
	return m, b, nil
}

func readIndex(b []byte) (index int64, rest []byte, err error) {
	bits, n := protowire.ConsumeVarint(b)
	if n < 0 {
		return 0, nil, fault(n)
	}
	return protowire.DecodeZigZag(bits), b[n:], nil
}

// packed returns the message that an Any's type URL names, or nil.
func (f *File) packed(url []byte) *message {
	name := string(url)
	m := f.messages[name[strings.LastIndexByte(name, '/')+1:]]
	if m == nil || m.shape == mapEntry {
		return nil
	}
	return m
}
