package query

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"math"
	"slices"
	"strings"
	"text/template"
	"time"

	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/internal/calendar"
	"github.com/headcount/headcount/internal/table"
)

// Request is what someone asks of a question.
type Request struct {
	Given Values
	Days  calendar.Choice
	// ForPeople asks for an answer that is laid out to be read, not parsed.
	ForPeople bool
	// NoHints is for values that were picked from other answers, so that none can be mistyped.
	NoHints bool

	Config *config.Config // for the working days, and the zone while no metric is stored
	Log    *slog.Logger   // hears what the answer leaves out
}

// asked is a question on its way to an answer.
type asked struct {
	Request
	question *Question
	db       *DB
	service  *Service // nil for a command, which keeps nothing
	version  uint64   // of the registry, by which a Service keeps the facts
	health   *Watch   // see watch
	values   Values   // those given, the defaults, and what prepare adds
	span     calendar.Span

	stored     Stored
	spellings  spellings
	slice      slice
	spread     map[string][]string // the names of the items of each of the question's Lists
	wholeFrom  calendar.Day        // the first day that has all that the question needs
	today      calendar.Day
	since      calendar.Day // see settleSince
	idsChanged bool         // on earlier days than those asked, users' ids were kept in another way
	latest     calendar.Day // the last day that has begun and has the metric's state
}

func (db *DB) newAsked(q *Question, r Request) *asked {
	a := &asked{Request: r, question: q, db: db, values: Values{}, span: calendar.Always, spread: map[string][]string{}}
	for _, p := range q.AllParams() {
		a.values[p.Name] = p.Default
	}
	maps.Copy(a.values, r.Given)
	return a
}

func value[T any](a *asked, name string) T { return a.values[name].(T) }

// metric is empty if the question is of no metric.
func (a *asked) metric() string {
	name, _ := a.values["metric"].(string)
	return name
}

func (a *asked) site() string { return value[string](a, "site") }

func (a *asked) given(name string) bool {
	_, given := a.Given[name]
	return given
}

func (a *asked) answer(ctx context.Context, out table.Output) error {
	q := a.question
	if q.answer != nil {
		return q.answer(ctx, a, out)
	}
	rows, err := a.run(ctx, out)
	if err != nil {
		return err
	}
	if rows == 0 && len(q.Kinds) > 0 && !a.NoHints {
		a.hintAtSites(ctx)
	}
	return out.Close()
}

// unchecked is for a question that the program asks itself. It is ready to run, with no look at what is stored.
func (db *DB) unchecked(q *Question, given Values, days calendar.Span) *asked {
	a := db.newAsked(q, Request{Given: given})
	a.span = days
	return a
}

func (a *asked) check(ctx context.Context) error {
	q := a.question
	if len(q.Kinds) > 0 {
		if err := a.settleMetric(ctx); err != nil {
			return err
		}
		if err := a.settleScope(ctx); err != nil {
			return err
		}
	}
	if q.Days != NoDays {
		if err := a.checkIDs(a.span); err != nil {
			return err
		}
	}
	for _, p := range q.Params {
		if p.check == nil {
			continue
		}
		if err := p.check(a); err != nil {
			return blame(p.Name, err)
		}
	}
	if q.prepare == nil {
		return nil
	}
	return q.prepare(ctx, a)
}

// settleScope finds the part of the metric, and the days, that the answer is about.
func (a *asked) settleScope(ctx context.Context) error {
	if a.question.slice == nil {
		return a.settleDays(ctx, a.question.Days)
	}
	if err := a.settleSlice(a.question.slice(a)); err != nil {
		return err
	}
	if err := a.settleDays(ctx, a.sliceReach()); err != nil {
		return err
	}
	return a.warnOfSlice(ctx)
}

func (a *asked) settleMetric(ctx context.Context) (err error) {
	if a.stored, err = a.keptStored(ctx, a.metric()); err != nil {
		return err
	}
	// The stored rule comes first, as a reader is seldom given the worker's settings.
	if a.stored.Rule.Timezone == "" {
		a.stored.Rule = a.Config.Days
	}
	a.settleSpellings()
	a.today = a.stored.Rule.Day(time.Now(), a.site())
	if a.question.Optional && a.metric() == a.question.Metric {
		return nil
	}
	return blame("metric", a.stored.checkMetric(a.metric(), a.question.Kinds...))
}

func (a *asked) table(ctx context.Context) (t table.Table, err error) {
	_, err = a.run(ctx, &t)
	return t, err
}

// run renders the SQL and passes its rows to out. Values are bound or sent, never pasted into it.
func (a *asked) run(ctx context.Context, out rowSink) (rows int, err error) {
	fields := Values{"from": a.span.From.String(), "to": a.span.To.String(), "resume": "",
		"for_people": a.ForPeople, "kind": a.newest().Kind, "outline": a.slice.outline()}
	given := map[string]bool{}
	for name, v := range a.values {
		spelled := strings.ReplaceAll(name, "-", "_")
		fields[spelled], given[spelled] = forSQL(v), a.given(name)
	}
	fields["given"] = given

	call := func(view, arguments string) (string, error) {
		return a.db.call(ctx, view, arguments, fields, a.spellings.search)
	}
	functions := template.FuncMap{"view": call, "passes": a.spellings.passes, "inOneSpelling": a.spellings.inOne}
	parsed, err := template.New(a.question.Name).Funcs(functions).Option("missingkey=error").Parse(a.question.SQL)
	if err != nil {
		return 0, err
	}
	var sql strings.Builder
	if err := parsed.Execute(&sql, fields); err != nil {
		return 0, err
	}
	return a.db.read(ctx, sql.String(), fields, a.laidOut(out), a.question.checkColumns)
}

func forSQL(v any) any {
	switch v := v.(type) {
	case List:
		return []string(v)
	case Limit:
		if v == 0 {
			return uint64(math.MaxInt64)
		}
		return min(uint64(v), math.MaxInt64)
	}
	return v
}

func (a *asked) hintAtSites(ctx context.Context) {
	const sql = "SELECT groupArray(site) AS Value FROM (SELECT site FROM sites(from = @from, to = @to) ORDER BY site LIMIT 1000)"
	others, _ := scanValue[[]string](ctx, a.db, sql, a.scope().values()) // it is only a hint
	if len(others) > 0 && !slices.Contains(others, a.site()) {
		a.Log.Warn("this site has no daily figures; name another with --site",
			"site", a.site(), "others", fmt.Sprint(others[:min(10, len(others))]))
	}
}
