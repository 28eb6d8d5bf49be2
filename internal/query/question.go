package query

import (
	"context"
	"slices"
	"strings"

	"github.com/headcount/headcount/internal/base/table"
)

// All lists the questions. The commands and the dashboard's routes are made from it.
var All = []*Question{
	uv, uvRange, top, rank, scores,
	breakdown, quantiles, active,
	errorByDay, errorOfTotals, accuracyOverSites,
	attendance, userCalendar, fullAttendance, streaks, retention, newUsers,
	members, isMember, online, intersect, union, diff, comments,
	storedDays, sites, deadLetters, gaps,
}

// Question is all that there is to know about one thing that can be asked.
type Question struct {
	Name, Summary string
	Example       string // command lines, each from the name on
	Command       Command

	// Kinds are those of the metrics that it can be asked about. A question with none has no metric, site or days.
	Kinds []string
	// Metric is the default. If it is Optional, the question is answered even where that metric is not stored.
	Metric   string
	Optional bool
	Days     Reach
	IDs      IDs
	Params   []Param

	// SQL is a template. It has each parameter, with _ for -, and from, to, quick, kind and for_people, both as a
	// field, .name, and as a bound value, @name. The field .given.name says whether a parameter was given.
	SQL string
	// Columns are all that an answer may have. One that is not among them, or has another type, is an error.
	Columns []Column
	// Lists are further columns, each of which is shown as a column for every item, named after the parameters.
	Lists []Column
	// Sums is the column that has a zset's sums, which are shown as decimals if the metric has a scale.
	Sums   string
	Panels []Panel

	// The rest may be nil.

	// slice returns the names to group by, and any keys to choose, for a question with the parameters filter and last.
	// What is asked then decides its Days.
	slice func(*asked) (groups, keys []string)
	// prepare checks the parameters against each other, and sets any further values that the SQL needs.
	prepare func(context.Context, *asked) error
	// answer replaces running the SQL once, for a question that must see its rows before they are shown.
	answer func(context.Context, *asked, table.Output) error
}

// Command says where a question is on the command line.
type Command int

// The places of a question's command.
const (
	UnderQuery Command = iota
	TopLevel
	NoCommand
)

// Panel is a route of the dashboard, /panels/NAME, that asks the question for a site and some days.
type Panel struct {
	Name   string
	Values Values
}

// Values has parameters by name. Each has the type of its Param's Default.
type Values map[string]any

// Param is a parameter of a question.
type Param struct {
	Name, Help string
	// Default also gives the type: string, bool, int64, uint64, Limit, []int, List, or []string for one that may be repeated.
	Default any
	Syntax  Syntax

	check func(context.Context, *asked) error // may be nil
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

func argument(name string) Param { return Param{Name: name, Default: "", Syntax: Argument} }

// AllParams adds to Params the site and the metric, unless the question has no metric or describes them itself.
func (q *Question) AllParams() []Param {
	all := slices.Clone(q.Params)
	if len(q.Kinds) == 0 {
		return all
	}
	for _, common := range []Param{
		{Name: "site", Default: "", Help: "site of the events"},
		{Name: "metric", Default: q.Metric, Help: "a metric of kind " + strings.Join(q.Kinds, " or ")},
	} {
		if !slices.ContainsFunc(all, func(p Param) bool { return p.Name == common.Name }) {
			all = append(all, common)
		}
	}
	return all
}
