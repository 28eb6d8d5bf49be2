package query

import (
	"context"

	"github.com/headcount/headcount/internal/table"
)

// All lists the questions. The commands, the API with its description, and the dashboard's routes are made from it.
var All = []*Question{
	uv, uvRange, top, rank, scores,
	breakdown, quantiles, active,
	errorByDay, errorOfTotals,
	attendance, userCalendar, fullAttendance, streaks, retention, newUsers,
	members, isMember, online, intersect, union, diff, comments,
	deadLetters,
	outline, lastRollup, gaps, busiestSites, size, reasons, examples,
}

// Question is all that there is to know about one thing that can be asked.
type Question struct {
	Name, Summary string
	Example       string // command lines, each from the name on
	Command       Command

	// Kinds are those of the metrics that it can be asked about. A question with none has no metric or site.
	Kinds []string
	// Metric is the default. If it is Optional, the question is answered even where that metric is not stored.
	Metric   string
	Optional bool
	Days     Reach
	IDs      IDs
	Params   []Param

	// SQL is a template. It has each parameter, with _ for -, and from, to, resume, kind and for_people, both as a
	// field, .name, and as a bound value, @name. The field .given.name says whether a parameter was given.
	// Text that is not among plainTexts is bound as a table: write IN @name, join it, or give it to a view by the function view.
	// To compare a column of names, or to group by one, use the functions passes and inOneSpelling.
	SQL string
	// Columns are all that an answer may have. One that is not among them, or has another type, is an error.
	Columns []Column
	// Lists are further columns, each of which is shown as a column for every item, named after the parameters.
	Lists []Column
	// Sums is the column that has a zset's sums, which are shown as decimals if the metric has a scale.
	Sums string
	// SortedBy is the column of a list of members. Its SQL leaves out those up to the value resume, which ended the page before.
	SortedBy string

	// The rest may be nil.

	// slice returns the names to group by, and any keys to choose, for a question with the parameters filter and last.
	// What is asked then decides its Days.
	slice func(*asked) (groups, keys []string)
	// prepare checks the parameters against each other, and sets any further values that the SQL needs.
	prepare func(context.Context, *asked) error
	// answer replaces running the SQL once, for a question that must see its rows before they are shown.
	answer func(context.Context, *asked, table.Output) error
	lookup lookup
}

// Command says where a question is on the command line. The API has those that have one.
type Command int

// The places of a question's command.
const (
	UnderQuery Command = iota
	TopLevel
	NoCommand
)
