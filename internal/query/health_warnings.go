package query

import (
	"context"
	"slices"

	"github.com/headcount/headcount/internal/base/calendar"
	"github.com/headcount/headcount/internal/base/health"
	"github.com/headcount/headcount/internal/base/table"
)

// subject is the figures that an answer rests on.
type subject struct {
	metrics []string
	days    calendar.Span
}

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
	return a.subject().concerning(a.facts.Problems(ctx))
}

// AskAndWarn is Ask, with the problems that concern the page among its warnings.
func (s *Service) AskAndWarn(ctx context.Context, q *Question, r Request, cursor string) (*Page, error) {
	if len(q.Kinds) == 0 {
		return s.Ask(ctx, q, r, cursor)
	}
	s.Health.renew(s.Health.life) // beside the question
	shared, err := s.Ask(ctx, q, r, cursor)
	if err != nil {
		return nil, err
	}
	wait := health.Hanging
	if _, isLookup := r.Given[q.lookup.param]; isLookup {
		wait = lookupWait
	}
	page := *shared
	page.Warnings = slices.Clip(page.Warnings)
	for _, p := range page.subject.concerning(s.Health.problems(ctx, wait)) {
		page.Warnings = append(page.Warnings, p.Text)
	}
	return &page, nil
}

// Problems reads them afresh.
func (db *DB) Problems(ctx context.Context) []health.Problem { return NewWatch(db, 0).Problems(ctx) }

// watchedFacts are for one command, which reads the problems once.
type watchedFacts struct {
	*DB
	watch *Watch
}

func (f watchedFacts) Problems(ctx context.Context) []health.Problem { return f.watch.Problems(ctx) }

// AnswerAndWarn is Answer, which then logs the problems that concern it.
func (db *DB) AnswerAndWarn(ctx context.Context, q *Question, r Request, out table.Output) error {
	if len(q.Kinds) == 0 {
		return db.Answer(ctx, q, r, out)
	}
	a, watch := db.newAsked(q, r), NewWatch(db, 0)
	watch.life = timeout
	a.facts = watchedFacts{db, watch}
	if err := a.check(ctx); err != nil {
		return err
	}
	watch.renew(watch.life) // beside the question
	if err := a.answer(ctx, out); err != nil {
		return err
	}
	for _, p := range a.problems(ctx) {
		r.Log.Warn(p.Text)
	}
	return nil
}
