package protobuf

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/bufbuild/protocompile"
	"github.com/bufbuild/protocompile/parser"
	"github.com/bufbuild/protocompile/reporter"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"

	"github.com/headcount/headcount/internal/format"
)

// rootName stands for the compiled text in errors.
const rootName = "schema"

// Compile takes .proto source or a base64 FileDescriptorProto, and the files that it imports, in either form.
func Compile(text string, references []format.Reference, edition format.Edition) (*File, error) {
	root, err := parse(rootName, text)
	if err != nil {
		return nil, err
	}
	resolve := func(name string) (protocompile.SearchResult, error) {
		if name == rootName {
			return root.SearchResult, nil
		}
		return find(name, references, edition)
	}
	compiler := protocompile.Compiler{Resolver: protocompile.ResolverFunc(resolve), MaxParallelism: 1}
	compiled, err := compiler.Compile(context.Background(), rootName)
	if err != nil {
		return nil, err
	}
	files := new(protoregistry.Files)
	file, err := register(files, compiled[0])
	if err != nil {
		return nil, err
	}
	return newFile(file, files, root.declaresEntries), nil
}

// Imports lists what a text imports, less the files that every edition has built in.
func Imports(text string) ([]string, error) {
	file, err := parse(rootName, text)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(slices.Clone(file.imports), func(name string) bool {
		_, err := find(name, nil, format.Former)
		return err == nil
	}), nil
}

// standard has google/protobuf/*.proto.
var standard = protocompile.WithStandardImports(protocompile.CompositeResolver{})

func find(name string, references []format.Reference, edition format.Edition) (protocompile.SearchResult, error) {
	if found, err := standard.FindFileByPath(name); err == nil {
		return found, nil
	}
	if i := slices.IndexFunc(references, func(r format.Reference) bool { return r.Name == name }); i >= 0 {
		file, err := parse(name, references[i].Text)
		return file.SearchResult, err
	}
	return findBuiltIn(name, edition)
}

// parsed is a file whose names are yet to be resolved.
type parsed struct {
	protocompile.SearchResult
	imports         []string
	declaresEntries bool // its maps' entries are written out as messages
}

func parse(name, text string) (parsed, error) {
	if strings.TrimSpace(text) == "" {
		return parsed{}, fmt.Errorf("%s is empty", name)
	}
	// Source has a semicolon or a brace, so it is never base64.
	if b, err := base64.StdEncoding.DecodeString(strings.TrimSpace(text)); err == nil {
		file := new(descriptorpb.FileDescriptorProto)
		if proto.Unmarshal(b, file) != nil {
			return parsed{}, errors.New(name + " is neither .proto source nor a base64 FileDescriptorProto")
		}
		file.Name = &name
		nameForJSON(file.MessageType)
		return parsed{protocompile.SearchResult{Proto: file}, file.Dependency, true}, nil
	}
	tree, err := parser.Parse(name, strings.NewReader(text), reporter.NewHandler(nil))
	if err != nil {
		return parsed{}, err
	}
	result, err := parser.ResultFromAST(tree, false, reporter.NewHandler(nil))
	if err != nil {
		return parsed{}, err
	}
	file := result.FileDescriptorProto()
	if markEntries(file.MessageType) {
		return parsed{protocompile.SearchResult{Proto: file}, file.Dependency, true}, nil
	}
	return parsed{protocompile.SearchResult{AST: tree}, file.Dependency, false}, nil
}

var underscored = regexp.MustCompile(`_+.?`)

// nameForJSON fills in what the descriptors of generated code leave out. The compiler would take each such name for an empty one.
func nameForJSON(messages []*descriptorpb.DescriptorProto) {
	capital := func(text string) string { return strings.ToUpper(strings.TrimLeft(text, "_")) }
	for _, m := range messages {
		for _, f := range m.Field {
			if f.JsonName == nil {
				f.JsonName = new(underscored.ReplaceAllStringFunc(f.GetName(), capital))
			}
		}
		nameForJSON(m.NestedType)
	}
}

// markEntries applies "option map_entry = true", and tells whether there was one.
// Confluent's registry prints maps that way, though compilers refuse it in source.
func markEntries(messages []*descriptorpb.DescriptorProto) (found bool) {
	for _, m := range messages {
		options := m.GetOptions().GetUninterpretedOption()
		i := slices.IndexFunc(options, func(o *descriptorpb.UninterpretedOption) bool { return o.Name[0].GetNamePart() == "map_entry" })
		if i >= 0 {
			m.Options.MapEntry = new(options[i].GetIdentifierValue() == "true")
			m.Options.UninterpretedOption = slices.Delete(options, i, i+1)
			found = true
		}
		found = markEntries(m.NestedType) || found
	}
	return found
}

// register rebuilds a file and its imports with protodesc, as the compiler trusts a descriptor that did not come from source.
func register(files *protoregistry.Files, file protoreflect.FileDescriptor) (protoreflect.FileDescriptor, error) {
	if known, err := files.FindFileByPath(file.Path()); err == nil {
		return known, nil
	}
	for i := range file.Imports().Len() {
		if _, err := register(files, file.Imports().Get(i).FileDescriptor); err != nil {
			return nil, err
		}
	}
	checked, err := protodesc.NewFile(protodesc.ToFileDescriptorProto(file), files)
	if err != nil {
		return nil, err
	}
	return checked, files.RegisterFile(checked)
}
