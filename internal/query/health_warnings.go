package query

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/headcount/headcount/internal/calendar"
	"github.com/headcount/headcount/internal/health"
	"github.com/headcount/headcount/internal/table"
)

// subject is the figures that an answer rests on.
type subject struct {
	metrics   []string
	revisions []uint64 // the ids of the metrics' live ones
	days      calendar.Span
	undated   bool // it is a set or a list
}

// everything is the subject of a check of all metrics and days. It alone names no metric.
var everything subject

// isUnstored reports whether none of its metrics is stored, so that there is nothing to check.
func (s subject) isUnstored() bool { return len(s.metrics) > 0 && len(s.revisions) == 0 }

// readEarlierDays names the questions whose answer for a day depends on the days before it.
var readEarlierDays = []string{"active", "new-users", "retention"}

// subject is for a question that has been checked. It goes by the days that were named, as a day that is lost is not among the stored.
func (a *asked) subject() (s subject) {
	if len(a.question.Kinds) == 0 {
		return s
	}
	s.metrics = []string{a.metric()}
	if a.question.Name == "uv" && a.metric() == "visitors" {
		s.metrics = append(s.metrics, "views")
	}
	s.revisions = a.stored.ids(s.metrics...)
	s.undated = slices.Contains(a.stored.metrics("set", "list"), a.metric())
	s.days, _ = a.Days.Span(a.today, calendar.Always) // the check has read them
	if slices.Contains(readEarlierDays, a.question.Name) {
		s.days.From = 0
	}
	return s
}

func (s subject) concerning(all []health.Problem) (problems []health.Problem) {
	for _, p := range all {
		if slices.ContainsFunc(s.metrics, func(metric string) bool { return p.Concerns(metric, s.days) }) {
			problems = append(problems, p)
		}
	}
	return problems
}

// problems returns those that concern a question whose metric is settled.
func (a *asked) problems(ctx context.Context) []health.Problem {
	return a.subject().concerning(a.watch().Problems(ctx))
}

// watch is the Service's. A command has its own, which reads the problems once, and only those of its subject.
func (a *asked) watch() *Watch {
	if a.health == nil {
		a.health = newWatch(a.db, timeout, a.subject())
	}
	return a.health
}

// AskAndWarn is Ask, with the problems that concern the page among its warnings.
func (s *Service) AskAndWarn(ctx context.Context, q *Question, r Request, cursor string) (*Page, error) {
	if len(q.Kinds) == 0 {
		return s.Ask(ctx, q, r, cursor)
	}
	// Health is read beside the question.
	problems := s.Health.Problems
	if _, isLookup := r.Given[q.lookup.param]; isLookup {
		problems = s.Health.problemsOfLookup
		s.Health.counting.renew(s.Health.life)
	} else {
		s.Health.renew()
	}
	shared, err := s.Ask(ctx, q, r, cursor)
	if err != nil {
		return nil, err
	}
	page := *shared
	page.Warnings = slices.Clip(page.Warnings)
	for _, p := range page.subject.concerning(problems(ctx)) {
		page.Warnings = append(page.Warnings, p.Text)
	}
	return &page, nil
}

// AnswerAndWarn checks a request, passes the rows to out as they come, and closes out if all have come.
// It then logs the problems that concern the answer.
func (db *DB) AnswerAndWarn(ctx context.Context, q *Question, r Request, out table.Output) error {
	a := db.newAsked(q, r)
	if err := a.check(ctx); err != nil {
		return err
	}
	if len(q.Kinds) == 0 {
		return a.answer(ctx, out)
	}
	a.watch().renew() // beside the question
	if err := a.answer(ctx, out); err != nil {
		return err
	}
	for _, p := range a.problems(ctx) {
		r.Log.Warn(p.Text)
	}
	return nil
}

// shortWindows finds the metrics whose traffic has outgrown the dedupe.max_ids that was chosen for them.
func (db *DB) shortWindows(ctx context.Context, _ subject) (problems []health.Problem, _ error) {
	if empty, err := db.isEmpty(ctx, "shortfalls"); empty || err != nil {
		return nil, err
	}
	var rows []struct {
		Metric  string `ch:"metric"`
		Seconds int64  `ch:"seconds"`
	}
	err := db.scan(ctx, &rows, `
		SELECT metric, min(reached_seconds) AS seconds FROM short_windows GROUP BY metric ORDER BY seconds, metric`, nil)
	if err != nil || len(rows) == 0 {
		return nil, err
	}
	p := health.Problem{Kind: "short_window", Fails: true,
		Text: fmt.Sprintf("traffic has outgrown the ids that dedupe remembers, so a repeat that comes over %v later may be counted; "+
			"run `headcount metric update`, which measures the traffic again", time.Duration(rows[0].Seconds)*time.Second)}
	for _, row := range rows {
		p.Metrics = append(p.Metrics, row.Metric)
	}
	return []health.Problem{p}, nil
}

// rejectedEvents finds the dead letters that no corrected copy has mended.
func (db *DB) rejectedEvents(ctx context.Context, of subject) (problems []health.Problem, _ error) {
	if empty, err := db.isEmpty(ctx, "rejections"); empty || err != nil {
		return nil, err
	}
	var rows []struct {
		Metric string
		Events uint64
		Latest time.Time
	}
	err := db.scan(ctx, &rows, `
		SELECT metric AS Metric, toUInt64(events) AS Events, last_rejected_at AS Latest
		FROM rejection_index(ids = @ids) ORDER BY Metric`, Values{"ids": of.revisions})
	for _, row := range rows {
		events := english.Plural(int(row.Events), "event", "")
		problems = append(problems, health.Problem{
			Kind: "rejected", Brief: events + " rejected", Metrics: []string{row.Metric}, Days: health.UpTo(row.Latest),
			Text: fmt.Sprintf("%s of %s %s rejected, the last on %v, so its figures may be too low; `headcount dead-letters` says why",
				events, row.Metric, english.PluralWord(int(row.Events), "was", "were"), calendar.Of(row.Latest.UTC())),
		})
	}
	return problems, err
}
