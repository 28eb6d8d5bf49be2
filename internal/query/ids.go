package query

import (
	"context"
	"fmt"
	"slices"

	"github.com/ClickHouse/clickhouse-go/v2"

	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/internal/base/calendar"
)

// IDs says what a question needs of the ids that an hll metric keeps. See the setting audit.ids.
type IDs int

// The needs of questions.
const (
	NoIDs       IDs = iota
	AuditedIDs      // it counts each day's by itself, and leaves out the days that have none
	MatchingIDs     // it finds one day's among another's
	ReadableIDs     // it takes or shows them, unless it is asked only for a count
)

// keeping is some days on which a metric keeps ids in one way.
type keeping struct {
	IDs         string
	From, Until uint32
}

func (db *DB) keepings(ctx context.Context, metric string) (all []keeping, _ error) {
	err := db.scan(ctx, &all, `
		SELECT JSONExtractString(definition, 'audit.ids') AS IDs, toUInt32(toUInt16(greatest(first_day, detail_from))) AS "From",
			ifNull(toUInt32(toUInt16(next_day)), 65536) AS Until
		FROM revisions WHERE metric = @metric ORDER BY Until`, clickhouse.Named("metric", metric))
	return slices.DeleteFunc(all, func(k keeping) bool { return k.From >= k.Until }), err
}

// checkIDs says why a question cannot be answered for some days, where the views would give no rows or wrong ones.
func (a *asked) checkIDs(ctx context.Context, days calendar.Span) error {
	need := a.question.IDs
	if need == NoIDs {
		return nil
	}
	if need == ReadableIDs && a.values["count"] == true {
		need = MatchingIDs
	}
	all, err := a.db.keepings(ctx, a.metric())
	if err != nil {
		return err
	}
	within := slices.DeleteFunc(slices.Clone(all), func(k keeping) bool { return k.Until <= uint32(days.From) || k.From > uint32(days.To) })
	someKept := slices.ContainsFunc(within, func(k keeping) bool { return k.IDs != config.NoIDs })
	for i, k := range within {
		switch {
		case k.IDs == config.NoIDs && need == AuditedIDs && someKept:
			a.Log.Warn("the answer leaves out the days on which audit.ids is none", "days", k.days())
		case k.IDs == config.NoIDs:
			return fmt.Errorf("this question needs users' ids, and metric %q stores none %s, as audit.ids is none", a.metric(), k.days())
		case k.IDs == config.HashedIDs && need == ReadableIDs:
			return fmt.Errorf("this question needs readable ids, and metric %q has only hashes %s, as audit.ids is hashed",
				a.metric(), k.days())
		case i > 0 && k.IDs != within[0].IDs && need == MatchingIDs:
			return fmt.Errorf("audit.ids of metric %q changed on %v, so users cannot be followed across that day; "+
				"ask with --from or --to", a.metric(), calendar.Day(k.From))
		}
	}
	a.idsChanged = len(within) > 0 &&
		slices.ContainsFunc(all, func(k keeping) bool { return k.Until <= uint32(days.From) && k.IDs != within[0].IDs })
	return nil
}

func (k keeping) days() string {
	first, last := calendar.Day(k.From), calendar.Day(k.Until-1)
	switch {
	case first == 0 && last == calendar.Last:
		return "on any day"
	case first == 0:
		return fmt.Sprint("up to ", last)
	case last == calendar.Last:
		return fmt.Sprint("from ", first, " on")
	}
	return fmt.Sprint("from ", first, " to ", last)
}
