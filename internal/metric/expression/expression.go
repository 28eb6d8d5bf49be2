// Package expression compiles and runs the expressions of settings, which are in the language of expr-lang/expr.
// A name in one stands for a field of a record. The result depends on those fields alone, so a replay decides the same.
package expression

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/vm"
)

// unsteady are the functions that read the clock or the host's zone, or go through a map in no fixed order.
var unsteady = []string{"now", "date", "timezone", "keys", "values", "toPairs"}

// Expression is ready to run. One goroutine uses it.
type Expression struct {
	// Names are the fields that it reads, as paths.
	Names []string
	// Whole says of each name whether it is an address whose query is wanted, which urls.normalize must then leave.
	Whole []bool
	// Values has the value of each name, or nil, for the next run.
	Values []any

	program *vm.Program
	machine vm.VM
	env     any
}

// environment is what a program sees once its names are bound. No expression can spell its field.
type environment struct {
	Values []any `expr:"field values"`
}

// Language is a version of what expressions mean.
type Language int

// The languages.
const (
	Latest Language = iota
	// Former is that of the readers before version 3. There a step into what a function gave needs the exact name, and fails on nil.
	// Text in quotes stays as it was written.
	Former
)

// Condition compiles an expression that is true or false.
func (l Language) Condition(text string) (*Expression, error) {
	if l == Former {
		return l.compile(text, expr.AsBool())
	}
	return l.compile(text, expr.AsBool(), expr.Patch(comparedTidier{}))
}

// Compile says where in the text a mistake is.
func (l Language) Compile(text string) (*Expression, error) { return l.compile(text) }

func (l Language) compile(text string, options ...expr.Option) (*Expression, error) {
	joiner := &pathJoiner{callees: map[ast.Node]bool{}, queried: map[ast.Node]bool{}}
	binder := &nameBinder{joiner: joiner, language: l, patterns: map[string]*regexp.Regexp{}}
	options = append(options, expr.Env(environment{}), expr.Patch(joiner), expr.Patch(binder), expr.Function(stepName, step))
	if l == Latest {
		options = append(options, expr.Patch(composer{}))
	}
	binder.functions = functions(text, binder.patterns)
	options = slices.AppendSeq(options, maps.Values(binder.functions))
	for _, name := range unsteady {
		options = append(options, expr.DisableBuiltin(name))
	}
	program, err := expr.Compile(text, options...)
	if binder.mistake != nil {
		err = binder.mistake.Bind(file.NewSource(text))
	}
	if err != nil {
		return nil, withPosition(err)
	}
	values := make([]any, len(binder.operands))
	e := &Expression{Values: values, program: program, env: environment{values}}
	for _, o := range binder.operands {
		e.Names, e.Whole = append(e.Names, o.name), append(e.Whole, o.whole)
	}
	return e, nil
}

// Value runs the expression on its Values. One that fails while a field is absent gives nil, as a path through an absent field does.
func (e *Expression) Value() (any, error) {
	result, err := e.machine.Run(e.program, e.env)
	if err == nil || slices.Contains(e.Values, nil) {
		return result, nil
	}
	return nil, withPosition(err)
}

// Holds runs a condition on its Values. A result of nil is false.
func (e *Expression) Holds() (bool, error) {
	result, err := e.machine.Run(e.program, e.env)
	if err == nil {
		return result == true, nil
	}
	var absent []string
	for i, value := range e.Values {
		if value == nil {
			absent = append(absent, e.Names[i])
		}
	}
	if absent == nil {
		return false, withPosition(err)
	}
	const hint = "the record lacks %s, so a default may be needed, as in (%s ?? false) or (%[2]s ?? 0): %w"
	return false, fmt.Errorf(hint, strings.Join(absent, " and "), absent[0], withPosition(err))
}

// withPosition keeps an error to one line.
func withPosition(err error) error {
	at, placed := errors.AsType[*file.Error](err)
	if !placed {
		return err
	}
	return fmt.Errorf("%s, at line %d, column %d", at.Message, max(at.Line, 1), at.Column+1)
}
