package query

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/headcount/headcount/internal/calendar"
)

// Reach says which days a question can be asked about.
type Reach int

// The reaches of questions.
const (
	NoDays     Reach = iota
	AnyDay           // rollups answer for days past retention
	MergedDays       // as KeptDays, but the sketches of totals outlive retention
	KeptDays         // it needs the detailed state
	KeptMonth        // as KeptDays, and about the latest month unless days are named
)

// settleDays fills in the days that were not named, and says what the answer leaves out.
func (a *asked) settleDays(ctx context.Context, reach Reach) (err error) {
	if reach == AnyDay || reach == NoDays {
		a.span, err = a.Days.Span(a.today, calendar.Span{From: a.stored.From, To: calendar.Last})
		return blameDays(err)
	}
	days, err := a.daysToSettle(ctx, reach)
	if err != nil {
		return err
	}
	begun := a.stored.begun(days)
	wantedFrom := a.stored.From
	kept := calendar.Span{From: a.stored.DetailFrom, To: a.stored.DetailFrom}
	if len(begun) > 0 {
		kept = calendar.Span{From: begun[0], To: begun[len(begun)-1]}
	}
	a.latest, a.wholeFrom = kept.To, a.stored.DetailFrom
	if reach == MergedDays && a.stored.DetailFrom > 0 {
		if err := a.addSketchedDays(ctx, &kept); err != nil {
			return err
		}
	}
	if reach == KeptMonth && !a.Days.Given() {
		month := kept.To.Month()
		wantedFrom = month.From
		kept = calendar.Span{From: max(month.From, a.stored.DetailFrom), To: month.To}
	}
	if a.span, err = a.Days.Span(a.today, kept); err != nil {
		return blameDays(err)
	}
	if err := a.checkFrom(a.span.From, a.wholeFrom); err != nil {
		return blame(a.Days.StartName(), err)
	}

	if a.stored.Expired() && !a.Days.GivesStart() && wantedFrom < a.wholeFrom {
		a.Log.Warn("the answer leaves out earlier days, which are past retention.days", "detail_from", a.wholeFrom.String())
	}
	if !a.Days.GivesEnd() && len(days) > 0 && slices.Max(days) > a.span.To {
		a.Log.Warn("the answer leaves out days that have not begun; a producer's clock is wrong", "last", slices.Max(days).String())
	}
	if a.question.Days == KeptDays && a.question.IDs != NoIDs {
		a.settleSince()
	}
	return nil
}

// daysToSettle lists the days for which the metric has state. A question whose start does not depend on the first needs only the latest.
func (a *asked) daysToSettle(ctx context.Context, reach Reach) (dayList, error) {
	from := func(first calendar.Day) (dayList, error) {
		return a.keptDays(ctx, "metric_days(metric = @metric) WHERE day >= @from", Values{"metric": a.metric(), "from": first.String()})
	}
	if a.Days.GivesStart() || reach == KeptMonth && !a.Days.Given() {
		latest, err := from(min(a.stored.To, a.stored.Today).Plus(-7))
		if err != nil || len(latest) > 0 && latest[0] <= a.stored.Today {
			return latest, err
		}
	}
	return from(0)
}

func blameDays(err error) error {
	if bad, is := errors.AsType[*calendar.BadChoice](err); is {
		return blame(bad.Name, err)
	}
	return err
}

// addSketchedDays moves wholeFrom, and the start of some days, back over the sealed days that have kept a sketch.
func (a *asked) addSketchedDays(ctx context.Context, days *calendar.Span) error {
	unsketched, err := a.db.scanDays(ctx, "days_without_sketches(metric = @metric) WHERE site = @site", a.scope().values())
	if err != nil {
		return err
	}
	a.wholeFrom = 0
	if len(unsketched) > 0 {
		a.wholeFrom = slices.Max(unsketched).Plus(1)
	}
	sealed, err := a.db.scanDays(ctx, "rollup_days WHERE metric = @metric AND final", a.scope().values())
	if len(sealed) > 0 {
		days.From = min(days.From, max(sealed[0], a.wholeFrom))
	}
	return err
}

func (a *asked) checkKept(day calendar.Day) error { return a.checkFrom(day, a.stored.DetailFrom) }

func (a *asked) checkFrom(day, first calendar.Day) error {
	if day < first {
		return fmt.Errorf("%v is past retention.days; this question needs the detailed state, which starts on %v", day, first)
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
