package query

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/headcount/headcount/internal/registry"
)

// Values has parameters by name. Each has the type of its Param's Default.
type Values map[string]any

// Param is a parameter of a question.
type Param struct {
	Name, Help string
	// Default also gives the type: string, bool, int64, uint64, Limit, []int, List, or []string for one that may be repeated.
	Default any
	Syntax  Syntax

	names registry.Names     // the sort of stored names that it takes, if any
	check func(*asked) error // may be nil
}

// Limit is a number of rows, with 0 for all.
type Limit uint64

// List is text with commas between its items.
type List []string

// Syntax says how a parameter is given on the command line.
type Syntax int

// The ways to give a parameter. A question's arguments come in the order of its Params.
const (
	Flag Syntax = iota
	Argument
	OptionalArgument
	Arguments // one or more
)

func limit(rows Limit) Param {
	return Param{Name: "limit", Default: rows, Help: "rows at most; 0 is all"}
}

func argument(name, help string) Param {
	return Param{Name: name, Default: "", Syntax: Argument, Help: help}
}

// naming returns the parameter as one that takes stored names, in any spelling.
func (p Param) naming(sort registry.Names) Param {
	p.names = sort
	return p
}

// Required reports whether the question cannot be asked without it.
func (p Param) Required() bool { return p.Syntax == Argument || p.Syntax == Arguments }

// Parse reads the texts that a URL gives for the parameter, of which there is at least one.
func (p Param) Parse(texts []string) (any, error) {
	switch p.Default.(type) {
	case []string:
		return texts, nil
	case List:
		return List(itemsOf(texts)), nil
	case []int:
		return p.parseNumbers(itemsOf(texts))
	}
	if len(texts) > 1 {
		return nil, Refuse(p.Name, "give it only once")
	}
	v, want, err := p.parseOne(texts[0])
	if err != nil {
		return nil, Refuse(p.Name, "want %s, got %q", want, texts[0])
	}
	return v, nil
}

func itemsOf(texts []string) []string {
	return strings.FieldsFunc(strings.Join(texts, ","), func(r rune) bool { return r == ',' })
}

func (p Param) parseOne(text string) (v any, want string, err error) {
	const natural = "a whole number from 0 to 2^63-1"
	switch p.Default.(type) {
	case bool:
		v, err = strconv.ParseBool(text)
		return v, "true or false", err
	case int64:
		v, err = strconv.ParseInt(text, 10, 64)
		return v, "a whole number", err
	case uint64:
		v, err = strconv.ParseUint(text, 10, 63)
		return v, natural, err
	case Limit:
		rows, err := strconv.ParseUint(text, 10, 63)
		return Limit(rows), natural, err
	}
	return text, "", nil
}

func (p Param) parseNumbers(items []string) (numbers []int, _ error) {
	for _, item := range trimmed(items) {
		n, err := strconv.Atoi(item)
		if err != nil {
			return nil, Refuse(p.Name, "want whole numbers with commas, got %q", item)
		}
		numbers = append(numbers, n)
	}
	return numbers, nil
}

// AllParams adds to Params the site and the metric, unless the question has no metric or describes them itself.
func (q *Question) AllParams() []Param {
	all := slices.Clone(q.Params)
	if len(q.Kinds) == 0 {
		return all
	}
	for _, common := range []Param{
		{Name: "site", Default: "", Help: "site of the events", names: registry.Sites},
		{Name: "metric", Default: q.Metric, Help: "a metric of kind " + strings.Join(q.Kinds, " or ")},
	} {
		if !slices.ContainsFunc(all, func(p Param) bool { return p.Name == common.Name }) {
			all = append(all, common)
		}
	}
	return all
}

// BadParam is an error that another value of a parameter would cure.
type BadParam struct {
	Name string
	error
}

// Refuse makes a BadParam.
func Refuse(param, format string, args ...any) error {
	return &BadParam{param, fmt.Errorf(format, args...)}
}

// blame makes a BadParam of an error, unless it is nil or is one already.
func blame(param string, err error) error {
	if _, blamed := errors.AsType[*BadParam](err); blamed || err == nil {
		return err
	}
	return &BadParam{param, err}
}
