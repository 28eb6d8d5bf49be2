package rollup

import (
	"cmp"
	"context"
	"maps"
	"math/big"
	"slices"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/headcount/headcount/internal/kinds"
	"github.com/headcount/headcount/internal/kinds/kind"
	"github.com/headcount/headcount/internal/metric/ids"
)

// batch is some days of one revision, as the SQL takes them.
type batch struct {
	Metric      uint64
	Tables      []*kind.Table // that have its figures
	Figures     []kind.Figure // that those fill
	Days        []uint16
	Top         uint32
	Generations []uint64 // of each of the days
}

// A view checks a day's fingerprint, to take it from its rollup, only if its members are so many that counting them costs more.
const (
	largeDayWeight = 100_000
	largeDayPacks  = ids.AnyBucket // a key that is sorted into buckets has so many
)

// IsErased reports whether an erasure may have come before the rollup of any of its days.
func (b batch) IsErased() bool { return slices.Max(b.Generations) > 0 }

// newBatch has no days yet. The rows of a kind that is not known may be in any table.
func (j *Job) newBatch(revision uint64) batch {
	tables := kinds.Tables((*kind.Table).WholeDays)
	if k := j.Registry.Claims[revision].Kind; k.Daily() {
		tables = k.Tables()
	}
	return batch{Metric: revision, Tables: tables, Figures: kind.FiguresOf(tables)}
}

// weigh fills in the marks of one revision's days, and returns the batch of those that must be written again.
func (j *Job) weigh(ctx context.Context, metric uint64, marks map[uint16]*mark, last map[metricDay]*mark, final bool) (batch, error) {
	stale, all, weights := j.newBatch(metric), j.newBatch(metric), map[uint16]*big.Int{}
	all.Days = slices.Collect(maps.Keys(marks))
	err := j.DB.Query(ctx, sql.Of("weigh days", all), func(rows driver.Rows) error {
		var day uint16
		var weight big.Int
		err := rows.Scan(&day, &weight)
		weights[day] = &weight
		return err
	})
	for day, m := range marks {
		if weights[day] == nil && m.rows > 0 { // a rival has sealed the day
			continue
		}
		old, weight := last[m.metricDay], cmp.Or(weights[day], new(big.Int))
		m.weight, m.rolledAt = inGeneration(j.generationAfter(old), weight), time.Now()
		if m.packs < largeDayPacks || weight.Cmp(big.NewInt(largeDayWeight)) < 0 {
			m.memberParts = 0
		}
		if old != nil && old.weight.Cmp(&m.weight) > 0 {
			j.lighter = append(j.lighter, m.metricDay)
		}
		if !final && old != nil && old.backed && old.weight.Cmp(&m.weight) >= 0 && old.top == m.top {
			m.rolledAt = old.rolledAt
		} else {
			stale.Days, stale.Generations = append(stale.Days, day), append(stale.Generations, m.generation())
			stale.Top = m.top
		}
		if old != nil && !old.rolledAt.After(neverRolled) && m.empty() { // only a deletion's mark tells of this day
			m.rolledAt = neverRolled
		}
	}
	return stale, err
}

func (j *Job) write(ctx context.Context, stale batch, final bool) error {
	if len(stale.Days) == 0 {
		return nil
	}
	if err := j.DB.Exec(ctx, sql.Of("roll up figures", stale)); err != nil {
		return err
	}
	if stale.Top > 0 {
		if err := j.DB.Exec(ctx, sql.Of("roll up rankings", stale)); err != nil {
			return err
		}
	}
	if final {
		return j.prepareSeal(ctx, stale)
	}
	return nil
}

// prepareSeal stores what a kind must keep of days whose state is about to go.
func (j *Job) prepareSeal(ctx context.Context, days batch) error {
	for _, statement := range j.Registry.Claims[days.Metric].Kind.Seal {
		if err := j.DB.Exec(ctx, sql.Of("prepare a seal", map[string]any{"SQL": statement, "Batch": days})); err != nil {
			return err
		}
	}
	return nil
}

// rollStep weighs the days before it reads their figures, so a row that lands in between makes them stale again.
func (j *Job) rollStep(ctx context.Context, marks []*mark, last map[metricDay]*mark, final bool) error {
	byMetric := map[uint64]map[uint16]*mark{}
	for _, m := range marks {
		if byMetric[m.metric] == nil {
			byMetric[m.metric] = map[uint16]*mark{}
		}
		byMetric[m.metric][m.day] = m
	}
	var rewritten []uint16
	for metric, days := range byMetric {
		stale, err := j.weigh(ctx, metric, days, last, final)
		if err != nil {
			return err
		}
		if err := j.write(ctx, stale, final); err != nil {
			return err
		}
		rewritten = append(rewritten, stale.Days...)
	}
	var rows [][]any
	for _, m := range marks {
		if !m.rolledAt.IsZero() { // else it was not weighed
			rows = append(rows, m.values())
		}
	}
	if err := j.DB.InsertUnder(ctx, j.Ticket, "rolled", markColumns, rows); err != nil {
		return err
	}
	j.Rewritten = append(j.Rewritten, slices.Compact(slices.Sorted(slices.Values(rewritten)))...)
	return nil
}
