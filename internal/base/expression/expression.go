// Package expression compiles and runs the expressions of settings, which are in the language of expr-lang/expr.
// A name in one stands for a field of a record. The result depends on those fields alone, so a replay decides the same.
package expression

import (
	"errors"
	"fmt"
	"strings"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/vm"
)

// unsteady are the functions that read the clock or the host's zone, or go through a map in no fixed order.
var unsteady = []string{"now", "date", "timezone", "keys", "values", "toPairs"}

// Condition is an expression that is true or false. One goroutine uses it.
type Condition struct {
	// Names are the fields that it reads, as paths.
	Names []string
	// Values has the value of each name, or nil, for the next call of Holds.
	Values []any

	program *vm.Program
	machine vm.VM
	env     any
}

// environment is what a program sees once its names are bound. No expression can spell its field.
type environment struct {
	Values []any `expr:"field values"`
}

// Compile says where in the text a mistake is.
func Compile(text string) (*Condition, error) {
	joiner, binder := new(pathJoiner), new(nameBinder)
	binder.joiner = joiner
	options := []expr.Option{expr.Env(environment{}), expr.Patch(joiner), expr.Patch(binder), expr.AsBool()}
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
	values := make([]any, len(binder.names))
	return &Condition{Names: binder.names, Values: values, program: program, env: environment{values}}, nil
}

// Holds runs the condition on its Values. A result of nil is false.
func (c *Condition) Holds() (bool, error) {
	result, err := c.machine.Run(c.program, c.env)
	if err == nil {
		return result == true, nil
	}
	var absent []string
	for i, value := range c.Values {
		if value == nil {
			absent = append(absent, c.Names[i])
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
