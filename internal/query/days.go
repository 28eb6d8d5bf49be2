package query

import (
	"context"
	"fmt"
	"slices"

	"github.com/headcount/headcount/internal/base/calendar"
)

// Reach says which days a question can be asked about.
type Reach int

// The reaches of questions.
const (
	NoDays    Reach = iota
	AnyDay          // rollups answer for days past retention
	KeptDays        // it needs the detailed state
	KeptMonth       // as KeptDays, and about the latest month unless days are named
)

// settleDays fills in the days that were not named, and says what the answer leaves out.
func (a *asked) settleDays(ctx context.Context) (err error) {
	reach := a.question.Days
	if reach == AnyDay || reach == NoDays {
		a.span, err = a.Days.Span(a.today, calendar.Span{From: a.stored.From, To: calendar.Last})
		return err
	}
	days, err := a.db.Days(ctx, a.metric())
	if err != nil {
		return err
	}
	begun := a.stored.begun(days)
	wantedFrom := a.stored.From
	kept := calendar.Span{From: a.stored.DetailFrom, To: a.stored.DetailFrom}
	if len(begun) > 0 {
		kept = calendar.Span{From: begun[0], To: begun[len(begun)-1]}
	}
	a.latest = kept.To
	if reach == KeptMonth && !a.Days.Given() {
		month := kept.To.Month()
		wantedFrom = month.From
		kept = calendar.Span{From: max(month.From, a.stored.DetailFrom), To: month.To}
	}
	if a.span, err = a.Days.Span(a.today, kept); err != nil {
		return err
	}
	if err := a.checkKept(a.span.From); err != nil {
		return err
	}

	if a.stored.Expired() && !a.Days.GivesStart() && wantedFrom < a.stored.DetailFrom {
		a.Log.Warn("the answer leaves out earlier days, which are past retention.days", "detail_from", a.stored.DetailFrom.String())
	}
	if !a.Days.GivesEnd() && len(days) > 0 && slices.Max(days) > a.span.To {
		a.Log.Warn("the answer leaves out days that have not begun; a producer's clock is wrong", "last", slices.Max(days).String())
	}
	return nil
}

func (a *asked) checkKept(day calendar.Day) error {
	if day < a.stored.DetailFrom {
		return fmt.Errorf("%v is past retention.days; this question needs the detailed state, which starts on %v", day, a.stored.DetailFrom)
	}
	return nil
}

// warnOfNewcomers is for an answer that tells new users from others, which takes all earlier days.
func (a *asked) warnOfNewcomers() {
	if a.stored.Expired() {
		a.Log.Warn("a user who was last seen on a day past retention.days counts as new", "detail_from", a.stored.DetailFrom.String())
	}
	if a.idsChanged {
		a.Log.Warn("a user who was last seen before audit.ids changed counts as new")
	}
}
