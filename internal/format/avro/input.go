package avro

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

// input is a value of a JSON event. Unlike a Go map, it keeps a repeated name, which must not be lost in silence.
type input struct {
	typ      format.Type // every number is a Fraction
	text     string
	children []*input
	parent   *input
	key      string // its name or its index in parent
	depth    int
	// tried has the outcome for each union. Without it, unions within unions would take exponential time.
	tried map[*node]fit
}

func parseInput(event []byte) (*input, error) {
	if !utf8.Valid(event) || !json.Valid(event) {
		return nil, errors.New("the event is not valid JSON")
	}
	tokens := json.NewDecoder(bytes.NewReader(event))
	tokens.UseNumber()
	in := &input{}
	return in, in.read(tokens)
}

func (in *input) read(tokens *json.Decoder) error {
	token, err := tokens.Token()
	switch token := token.(type) {
	case string:
		in.typ, in.text = format.String, token
	case json.Number:
		in.typ, in.text = format.Fraction, token.String()
	case bool:
		in.typ, in.text = format.Boolean, strconv.FormatBool(token)
	case json.Delim:
		in.typ = format.Array
		if token == '{' {
			in.typ = format.Object
		}
		return in.readChildren(tokens)
	}
	return err
}

func (in *input) readChildren(tokens *json.Decoder) error {
	// A union's wrapper may stand around each level.
	if in.depth > 2*format.MaxDepth {
		return format.ErrDepth
	}
	for tokens.More() {
		child := &input{parent: in, key: strconv.Itoa(len(in.children)), depth: in.depth + 1}
		if in.typ == format.Object {
			name, err := tokens.Token()
			if err != nil {
				return err
			}
			child.key, _ = name.(string)
		}
		if err := child.read(tokens); err != nil {
			return err
		}
		in.children = append(in.children, child)
	}
	_, err := tokens.Token()
	return err
}

func (in *input) path() string {
	switch {
	case in.parent == nil:
		return ""
	case in.parent.typ == format.Array:
		return in.parent.path() + "[" + in.key + "]"
	}
	return in.parent.path() + "." + in.key
}

// misfit says why a value does not fit. Most are of a union's other branches, so the message is made only on demand.
type misfit struct {
	at     *input
	reason string
	wanted *node
}

func (m *misfit) Error() string {
	why := m.reason
	if m.wanted != nil {
		why = "must be " + m.wanted.describe()
	}
	if m.at.parent == nil {
		return "the event " + why
	}
	return fmt.Sprintf("the field %q %s", strings.TrimPrefix(m.at.path(), "."), why)
}

func (in *input) refuse(why string) fit { return fit{misfit: &misfit{at: in, reason: why}} }

func (in *input) mustBe(n *node) fit { return fit{misfit: &misfit{at: in, wanted: n}} }
