// Package tsv is the format of lines whose cells are separated by tabs, with no quoting or escapes.
// A record is one line, without its line end.
//
// That is how Snowplow writes events. encoding/csv cannot read them, as it gives a meaning to the quotes of the JSON in a cell.
// A line says nothing of types, so every value is a string.
package tsv

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/headcount/headcount/internal/format"
)

var tab = []byte{'\t'}

type schema struct {
	columns []string
	keys    [][]byte // each column's name in JSON, with the colon
}

// New takes the names of the columns, in order. A name is one step of a path, even if it has dots.
func New(columns []string) (format.Schema, error) {
	if len(columns) == 0 {
		return nil, errors.New("there are no columns")
	}
	s := &schema{columns: slices.Clone(columns)}
	for i, name := range columns {
		if name == "" {
			return nil, fmt.Errorf("column %d has no name", i+1)
		}
		if first := slices.Index(columns, name); first < i {
			return nil, fmt.Errorf("columns %d and %d are both named %q", first+1, i+1, name)
		}
		s.keys = append(s.keys, append(format.AppendString(nil, []byte(name)), ':'))
	}
	return s, nil
}

// matches returns the columns that a name stands for, best first.
// As in JSON, the one in the same letter case beats any other, and else the last wins.
func (s *schema) matches(name string) []int {
	var exact, others []int
	for i, column := range slices.Backward(s.columns) {
		if column == name {
			exact = append(exact, i)
		} else if len(column) == len(name) && strings.EqualFold(column, name) {
			others = append(others, i)
		}
	}
	return append(exact, others...)
}

func (s *schema) checkWidth(line []byte) error {
	if cells := bytes.Count(line, tab) + 1; cells != len(s.columns) {
		return fmt.Errorf("the number of cells is %d, but the number of columns is %d", cells, len(s.columns))
	}
	return nil
}

func absent(cell []byte) bool { return len(cell) == 0 || string(cell) == `\N` }

// AppendJSON gives an object of strings, and leaves out the cells that are absent.
func (s *schema) AppendJSON(dst, line []byte) ([]byte, error) {
	if err := s.checkWidth(line); err != nil {
		return dst, err
	}
	start := len(dst)
	dst = append(dst, '{')
	for _, key := range s.keys {
		var cell []byte
		cell, line, _ = bytes.Cut(line, tab)
		if absent(cell) {
			continue
		}
		if len(dst) > start+1 {
			dst = append(dst, ',')
		}
		dst = append(dst, key...)
		dst = format.AppendString(dst, cell)
	}
	dst = append(dst, '}')
	if len(dst)-start > format.MaxJSONBytes {
		return dst[:start], format.ErrJSONSize
	}
	return dst, nil
}
