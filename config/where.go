package config

import (
	"strings"

	"github.com/headcount/headcount/internal/base/expression"
	"github.com/headcount/headcount/internal/base/spelling"
)

// Expression is text in the language of expr-lang/expr, with the field that each of its names stands for.
type Expression struct {
	Text   string           `json:"text"`
	Fields map[string]Field `json:"fields,omitempty"`
}

// resolveWhere returns nil if there is no condition.
func (d *document) resolveWhere(text string, usedFields map[string]bool) (*Expression, error) {
	text = strings.TrimSpace(text)
	if text == "" {
		return nil, nil
	}
	condition, err := expression.Compile(text)
	if err != nil {
		return nil, err
	}
	where := &Expression{Text: text, Fields: map[string]Field{}}
	for _, name := range condition.Names {
		f := d.field(name, usedFields)
		if first := spelling.Path(name)[0]; first != name && strings.HasPrefix(name, first) { // it may lead on from a named field
			f.Paths = nil
			for _, path := range expand(d.Fields, first, usedFields) {
				f.Paths = append(f.Paths, path+name[len(first):])
			}
		}
		where.Fields[name] = f
	}
	return where, nil
}
