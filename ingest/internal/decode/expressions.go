package decode

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"

	"github.com/headcount/headcount/internal/format"
	"github.com/headcount/headcount/internal/metric"
	"github.com/headcount/headcount/internal/metric/expression"
)

// formula is an expression, with the field of each of its names.
type formula struct {
	*expression.Expression
	operands []field
	turn     uint64 // of the event that it last ran on
}

func (m manner) language() expression.Language {
	if m.isEarlierReader() {
		return expression.Former
	}
	return expression.Latest
}

func (b builder) formulaOf(def metric.Expression, compile func(string) (*expression.Expression, error), operands tidying) formula {
	compiled, err := compile(def.Text)
	if err != nil {
		b.note(fmt.Errorf("the expression %q: %w", def.Text, err))
		return formula{}
	}
	f := formula{Expression: compiled, operands: make([]field, len(compiled.Names))}
	for i, name := range compiled.Names {
		wanted := def.Fields[name]
		if compiled.Whole[i] {
			wanted.URL = nil
		}
		b.want(&f.operands[i], wanted)
		f.operands[i].tidying = operands
	}
	return f
}

// prepare gives a formula the event's values, unless it has run on them.
func (d *reader) prepare(f *formula) (fresh bool) {
	if f.turn == d.turn {
		return false
	}
	for i := range f.operands {
		f.Values[i] = d.operand(&f.operands[i])
	}
	f.turn = d.turn
	return true
}

// computation is a computed field, with its last value.
type computation struct {
	formula
	name  string
	value format.Value
}

func (b builder) computationOf(name string, def metric.Expression) *computation {
	return share(b, []any{name, def}, func(c *computation) {
		c.formula, c.name = b.formulaOf(def, b.language().Compile, composed), name
	})
}

func (d *reader) compute(c *computation) {
	if !d.prepare(&c.formula) {
		return
	}
	c.value = format.Value{Text: c.value.Text[:0]} // only the room stays, and no note on the last value
	result, err := c.Value()
	if err == nil {
		c.value.Text, c.value.Type, err = appendResult(c.value.Text, result)
	}
	if err != nil {
		c.value = format.Value{Text: fmt.Appendf(nil, "computed.%s failed: %v", c.name, err), Type: format.Failed}
	}
	if failed := d.failedOperand(&c.formula); failed != nil {
		c.value = format.Value{Text: bytes.Clone(failed.Text), Type: format.Failed}
	}
}

// failedOperand finds a computed field that the formula took for nil, only because it failed.
func (d *reader) failedOperand(f *formula) *format.Value {
	for i := range f.operands {
		if f.Values[i] != nil {
			continue
		}
		if v := d.lookup(&f.operands[i]); v != nil && v.Type == format.Failed {
			return v
		}
	}
	return nil
}

func appendResult(dst []byte, result any) (_ []byte, typ format.Type, _ error) {
	switch result := result.(type) {
	case nil:
		return dst, format.Absent, nil
	case string:
		return format.Valid(append(dst, result...)), format.String, nil
	case int:
		return strconv.AppendInt(dst, int64(result), 10), format.Integer, nil
	case bool:
		return strconv.AppendBool(dst, result), format.Boolean, nil
	case float64:
		dst, typ = format.AppendFloat(dst, result, 64)
		return dst, typ, nil
	}
	text, err := json.Marshal(result)
	if bytes.HasPrefix(text, []byte("[")) {
		return text, format.Array, err
	}
	return text, format.Object, err
}

// condition is a metric's setting where, with its last verdict. Metrics may share one.
type condition struct {
	formula
	holds bool
	fault error
}

func (b builder) conditionOf(def metric.Definition) *condition {
	if def.Where == nil {
		return nil
	}
	return share(b, def.Where, func(c *condition) { c.formula = b.formulaOf(*def.Where, b.language().Condition, tidied) })
}

// leavesOut reports whether the condition is false. One that fails is a fault of the reading instead.
func (d *reader) leavesOut(c *condition) bool {
	if d.prepare(&c.formula) {
		c.holds, c.fault = c.Holds()
		if failed := d.failedOperand(&c.formula); failed != nil {
			c.fault = errors.New(string(failed.Text))
		}
	}
	if c.fault != nil {
		d.fail("where failed: %w", c.fault)
		return false
	}
	return !c.holds
}
