package protobuf

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"unicode/utf8"

	"github.com/headcount/headcount/internal/format"
)

// object is a JSON object. Unlike a map, it keeps a name that is given twice, so that neither value is lost in silence.
type object []member

type member struct {
	name  string
	value any // nil, bool, string, json.Number, []any or object
}

var errNotJSON = errors.New("the event is not valid JSON")

func parseEvent(event []byte) (any, error) {
	if !utf8.Valid(event) {
		return nil, errors.New("the event is not valid UTF-8")
	}
	d := json.NewDecoder(bytes.NewReader(bytes.TrimPrefix(event, []byte("\uFEFF"))))
	d.UseNumber()
	v, err := parseValue(d, 1)
	if err != nil {
		return nil, err
	}
	if _, err := d.Token(); !errors.Is(err, io.EOF) {
		return nil, errNotJSON
	}
	return v, nil
}

func parseValue(d *json.Decoder, depth int) (any, error) {
	first, err := d.Token()
	if err != nil {
		return nil, errNotJSON
	}
	if _, opens := first.(json.Delim); !opens {
		return first, nil
	}
	if depth > format.MaxDepth {
		return nil, format.ErrDepth
	}
	var items []any // An object's names and values take turns.
	for d.More() {
		item, err := parseValue(d, depth+1)
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	if _, err := d.Token(); err != nil {
		return nil, errNotJSON
	}
	if first == json.Delim('[') {
		return items, nil
	}
	members := make(object, len(items)/2)
	for i := range members {
		members[i] = member{textOf(items[2*i]), items[2*i+1]}
	}
	return members, nil
}

// textOf returns a string, a number or a boolean as it was typed, and nothing for any other value.
func textOf(v any) string {
	switch v := v.(type) {
	case string:
		return v
	case json.Number:
		return string(v)
	case bool:
		return strconv.FormatBool(v)
	}
	return ""
}

// misfit is a value that its field cannot hold.
type misfit struct {
	path   string
	reason error
}

func (m *misfit) Error() string { return fmt.Sprintf("field %q %v", m.path, m.reason) }

// under puts one more name before the path of an error.
func under(name string, err error) error {
	if inner, ok := errors.AsType[*misfit](err); ok {
		return &misfit{name + "." + inner.path, inner.reason}
	}
	return &misfit{name, err}
}
