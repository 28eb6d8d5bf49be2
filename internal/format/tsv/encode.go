package tsv

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
)

// Encode leaves a column empty if the event does not name it. A name in the column's letter case beats any other; else the last wins.
func (s *schema) Encode(event []byte) ([]byte, error) {
	members := json.NewDecoder(bytes.NewReader(event))
	if first, _ := members.Token(); first != json.Delim('{') || !json.Valid(event) {
		return nil, errors.New("the event is not a JSON object")
	}
	cells := make([][]byte, len(s.columns))
	exact := make([]bool, len(s.columns))
	for members.More() {
		name, cell, err := nextMember(members)
		if err != nil {
			return nil, err
		}
		columns := s.matches(name)
		if len(columns) == 0 {
			return nil, fmt.Errorf("the field %q is not a column", name)
		}
		if bytes.ContainsAny(cell, "\t\r\n") {
			return nil, fmt.Errorf("the field %q has a tab or a line end, which a cell cannot hold", name)
		}
		column := columns[0]
		sameCase := s.columns[column] == name
		if sameCase || !exact[column] {
			cells[column] = cell
			exact[column] = sameCase
		}
	}
	return bytes.Join(cells, tab), nil
}

// nextMember returns a member's name, and its value as a cell.
func nextMember(members *json.Decoder) (name string, cell []byte, err error) {
	token, err := members.Token()
	if err != nil {
		return "", nil, err
	}
	name, _ = token.(string)
	var value json.RawMessage
	if err := members.Decode(&value); err != nil {
		return "", nil, err
	}
	if value[0] == '"' || string(value) == "null" {
		var text string
		err = json.Unmarshal(value, &text)
		return name, []byte(text), err
	}
	var compact bytes.Buffer
	err = json.Compact(&compact, value)
	return name, compact.Bytes(), err
}
