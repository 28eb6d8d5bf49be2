package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/headcount/headcount/internal/base/calendar"
)

// reach says which days a question can be asked about.
type reach int

const (
	anyDay    reach = iota // rollups answer for days past retention
	keptDays               // it needs the detailed state
	keptMonth              // as keptDays, and about the latest month unless days are named
	noDays
)

// settleDays fills in the days that were not named, and says what the answer leaves out.
func (a *asked) settleDays(ctx context.Context, r reach) (err error) {
	if r == anyDay || r == noDays {
		a.Span, err = a.days.span(a.env, calendar.Span{From: a.stored.From, To: calendar.Last})
		return err
	}
	days, err := a.db.Days(ctx, a.Metric)
	if err != nil {
		return err
	}
	begun := a.stored.Begun(days)
	wantedFrom := a.stored.From
	kept := calendar.Span{From: a.stored.DetailFrom, To: a.stored.DetailFrom}
	if len(begun) > 0 {
		kept = calendar.Span{From: begun[0], To: begun[len(begun)-1]}
	}
	a.latest = kept.To
	if r == keptMonth && !a.days.given() {
		month := kept.To.Month()
		wantedFrom = month.From
		kept = calendar.Span{From: max(month.From, a.stored.DetailFrom), To: month.To}
	}
	if a.Span, err = a.days.span(a.env, kept); err != nil {
		return err
	}
	if err := a.checkKept(a.From); err != nil {
		return err
	}

	if a.stored.Expired() && !a.days.givenStart() && wantedFrom < a.stored.DetailFrom {
		a.log.Warn("the answer leaves out earlier days, which are past retention.days", "detail_from", a.stored.DetailFrom.String())
	}
	if !a.days.givenEnd() && len(days) > 0 && slices.Max(days) > a.To {
		a.log.Warn("the answer leaves out days that have not begun; a producer's clock is wrong", "last", slices.Max(days).String())
	}
	return nil
}

// warnOfNewcomers is for an answer that tells new users from others, which takes all earlier days.
func (a *asked) warnOfNewcomers() {
	if a.stored.Expired() {
		a.log.Warn("a user who was last seen on a day past retention.days counts as new", "detail_from", a.stored.DetailFrom.String())
	}
}

func (a *asked) checkKept(day calendar.Day) error {
	if day < a.stored.DetailFrom {
		return fmt.Errorf("%v is past retention.days; this question needs the detailed state, which starts on %v", day, a.stored.DetailFrom)
	}
	return nil
}
