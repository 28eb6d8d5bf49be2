package query

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/headcount/headcount/internal/calendar"
	"github.com/headcount/headcount/internal/health"
	"github.com/headcount/headcount/internal/retry"
)

// lossKind is the Kind of the problems that lostRows finds.
const lossKind = "loss"

// lossLasts is how long a loss must last. A query opens its tables one after another, and a replica may be a moment behind,
// so one look can see a rollup without its rows, or a deletion without its cause.
const lossLasts = 500 * time.Millisecond

// loss is the rows of the view losses that have one remedy.
type loss struct {
	Metric                      string
	OfRollups, Sealed, Accepted bool
	Days                        []uint16 // in order
}

// lostRows finds the days for which ClickHouse has lost rows that a rollup saw.
func (db *DB) lostRows(ctx context.Context, of subject) (problems []health.Problem, _ error) {
	if of.undated { // it has no rollups
		return nil, nil
	}
	first, err := db.readLosses(ctx, of)
	if err != nil || len(first) == 0 {
		return nil, err
	}
	if !retry.Sleep(ctx, lossLasts) {
		return nil, ctx.Err()
	}
	second, err := db.readLosses(ctx, of)
	for _, l := range second {
		l.Days = slices.DeleteFunc(l.Days, func(day uint16) bool { return !hasLostDay(first, l.Metric, day) })
		if len(l.Days) > 0 {
			problems = append(problems, l.problem())
		}
	}
	return problems, err
}

func (db *DB) readLosses(ctx context.Context, of subject) (losses []loss, _ error) {
	view := "losses"
	if len(of.revisions) > 0 {
		view = "loss_index(ids = @ids, from = @from, to = @to)"
	}
	err := db.scan(ctx, &losses, `
		SELECT metric AS Metric, toBool(lost = 'rollup') AS OfRollups, sealed AS Sealed, accepted AS Accepted,
			arraySort(groupArray(toUInt16(day))) AS Days
		FROM `+view+` GROUP BY Metric, OfRollups, Sealed, Accepted ORDER BY Metric, Days, OfRollups`,
		Values{"ids": of.revisions, "from": of.days.From.String(), "to": of.days.To.String()})
	return losses, err
}

func hasLostDay(losses []loss, metric string, day uint16) bool {
	return slices.ContainsFunc(losses, func(l loss) bool { return l.Metric == metric && slices.Contains(l.Days, day) })
}

func (l loss) problem() health.Problem {
	span := calendar.Span{From: calendar.Day(l.Days[0]), To: calendar.Day(l.Days[len(l.Days)-1])}
	lost, days := "rows", span.From.String()
	if l.OfRollups {
		lost = "the rollups"
	}
	if len(l.Days) > 1 {
		days = fmt.Sprint(len(l.Days), " days ", span.Describe())
	}
	text := fmt.Sprintf("figures of %s are too low, as ClickHouse has lost %s of %s; %s", l.Metric, lost, days, l.remedy(span.From))
	return health.Problem{Kind: lossKind, Text: text, Metrics: []string{l.Metric}, Days: span, Fails: !l.Accepted}
}

func (l loss) remedy(first calendar.Day) string {
	accept := fmt.Sprintf("go on without them with `headcount metric accept-loss %s`", l.Metric)
	switch {
	case l.Accepted:
		return "that loss was accepted"
	case l.Sealed:
		return "restore a backup, or " + accept
	case l.OfRollups:
		return "`headcount rollup` writes them again"
	}
	return fmt.Sprintf("count them again with `headcount metric update %s --from %v`, restore a backup, or %s", l.Metric, first, accept)
}
