// Package input is the JSON event that a Schema encodes: its values, their spellings, and the error that names a field.
//
// The libraries write the records, but their own readers of JSON cannot take what `send` is given. A CSV file has names in
// any letter case, and every value as a string. A dead letter has times, decimals and bytes as AppendJSON prints them.
// The libraries also round a number to fit a float without a word, which would merge ids.
package input

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/headcount/headcount/internal/format"
)

// Value is a value of an event. Unlike a Go map, it keeps a repeated name, which must not be lost in silence.
type Value struct {
	Type     format.Type // every number is a Fraction
	Text     string      // of a scalar. A schema goes by this alone, so "7" and 7 are alike
	Children []*Value
	Name     string // or its index, in its parent
	Depth    int
	parent   *Value
}

// Parse takes an event, which may have a byte order mark.
func Parse(event []byte) (*Value, error) {
	event = bytes.TrimPrefix(event, []byte("\uFEFF"))
	if !utf8.Valid(event) {
		return nil, errors.New("the event is not valid UTF-8")
	}
	if !json.Valid(event) {
		return nil, errors.New("the event is not valid JSON")
	}
	tokens := json.NewDecoder(bytes.NewReader(event))
	tokens.UseNumber()
	v := &Value{}
	return v, v.read(tokens)
}

// read meets no fault of syntax, as the JSON is valid.
func (v *Value) read(tokens *json.Decoder) error {
	token, _ := tokens.Token()
	switch token := token.(type) {
	case string:
		v.Type, v.Text = format.String, token
	case json.Number:
		v.Type, v.Text = format.Fraction, token.String()
	case bool:
		v.Type, v.Text = format.Boolean, strconv.FormatBool(token)
	case json.Delim:
		v.Type = format.Array
		if token == '{' {
			v.Type = format.Object
		}
		return v.readChildren(tokens)
	}
	return nil
}

func (v *Value) readChildren(tokens *json.Decoder) error {
	if v.Depth >= format.MaxDepth {
		return format.ErrDepth
	}
	for tokens.More() {
		child := v.Child(strconv.Itoa(len(v.Children)))
		if v.Type == format.Object {
			name, _ := tokens.Token()
			child.Name, _ = name.(string)
		}
		if err := child.read(tokens); err != nil {
			return err
		}
		v.Children = append(v.Children, child)
	}
	_, err := tokens.Token()
	return err
}

// Child returns a null that has its place in v, but is not among its Children.
func (v *Value) Child(name string) *Value { return &Value{Name: name, Depth: v.Depth + 1, parent: v} }

// IsScalar is true of a string, a number and a boolean.
func (v *Value) IsScalar() bool { return v.Type != format.Absent && v.Type < format.Array }

// IsEmptyCell is true of the empty string, which is the only null that CSV has.
func (v *Value) IsEmptyCell() bool { return v.Type == format.String && v.Text == "" }

// Refuse returns an error whose sentence starts with the field's path.
func (v *Value) Refuse(why string) error {
	if v.parent == nil {
		return errors.New("the event " + why)
	}
	return fmt.Errorf("the field %q %s", strings.TrimPrefix(v.path(), "."), why)
}

func (v *Value) path() string {
	switch {
	case v.parent == nil:
		return ""
	case v.parent.Type == format.Array:
		return v.parent.path() + "[" + v.Name + "]"
	}
	return v.parent.path() + "." + v.Name
}
