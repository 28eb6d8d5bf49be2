package config

import (
	"bytes"
	"errors"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/spf13/viper"
	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// readFile returns a file's settings, and the keys to which it gives no value.
func readFile(file string) (settings map[string]any, blanks []blank, err error) {
	if file == "" {
		return nil, nil, nil
	}
	text, err := os.ReadFile(file)
	if err != nil {
		return nil, nil, err
	}
	settings, blanks, err = parseFile(text, strings.ToLower(strings.TrimPrefix(filepath.Ext(file), ".")))
	return settings, blanks, withoutValues(err)
}

func parseFile(text []byte, extension string) (settings map[string]any, blanks []blank, err error) {
	text, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), text)
	if err != nil || !utf8.Valid(text) {
		return nil, nil, errors.New("it is not UTF-8; save it in that encoding")
	}
	root, err := parseTree(text, extension)
	if err != nil {
		return nil, nil, err
	}
	r := proofreader{seen: map[string]bool{}}
	if root.Kind == yaml.MappingNode {
		r.readSection(root, "")
	}
	if err := errors.Join(r.problems...); err != nil {
		return nil, nil, err
	}
	err = root.Decode(&settings)
	return settings, r.blanks, err
}

// parseTree gives every format as YAML's nodes, which still know how a value was written.
func parseTree(text []byte, extension string) (*yaml.Node, error) {
	if extension == "yaml" || extension == "yml" {
		return onlyDocument(text)
	}
	decoder, err := viper.NewCodecRegistry().Decoder(extension)
	if err != nil {
		return nil, errors.New("want a name that ends in .yaml, .toml or .json")
	}
	settings := map[string]any{}
	if err := decoder.Decode(text, settings); err != nil {
		return nil, err
	}
	return treeOf(settings), nil
}

// onlyDocument refuses a second document, which the library would pass over.
func onlyDocument(text []byte) (*yaml.Node, error) {
	var only *yaml.Node
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF) && only == nil:
			return treeOf(nil), nil
		case errors.Is(err, io.EOF):
			return only, nil
		case err != nil:
			return nil, err
		case isNull(document.Content[0]):
		case only != nil:
			return nil, errors.New("it has settings on both sides of a line ---; remove that line")
		default:
			only = document.Content[0]
		}
	}
}

// treeOf does not leave text to Node.Encode, which cannot read back all that it writes.
func treeOf(value any) *yaml.Node {
	node := new(yaml.Node)
	switch value := value.(type) {
	case map[string]any:
		node.Kind = yaml.MappingNode
		for _, key := range slices.Sorted(maps.Keys(value)) {
			node.Content = append(node.Content, treeOf(key), treeOf(value[key]))
		}
	case []any:
		node.Kind = yaml.SequenceNode
		for _, item := range value {
			node.Content = append(node.Content, treeOf(item))
		}
	case string:
		*node = yaml.Node{Kind: yaml.ScalarNode, Tag: textTag, Style: yaml.DoubleQuotedStyle, Value: value}
	default:
		_ = node.Encode(value) // a number, a truth, a time or nil
	}
	return node
}

var quotedValue = regexp.MustCompile("(?s)(anchor) '.*'|(!!\\w+) `.*`|(mapping key) \"[^\n]*\"")

// withoutValues hides what the parser quotes: it takes a bare password that starts with * for an anchor, and its pieces for keys.
func withoutValues(err error) error {
	if err == nil {
		return nil
	}
	return errors.New(quotedValue.ReplaceAllString(err.Error(), "$1$2$3 "+hidden))
}
