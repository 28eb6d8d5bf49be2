package rollup

import (
	"context"
	"maps"
	"math"
	"slices"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/headcount/headcount/sinks"
)

// fingerprint tells where a day's rows are. Each row adds a hash of its part, so fingerprints add up: those of some days
// make that of the partition which holds them. ClickHouse knows a partition's without reading a row.
type fingerprint struct {
	parts uint64
	// memberParts is of the tables that the views of members and of the audit read. A mark has it only if its day is large.
	memberParts uint64
	rows, packs uint64 // how many it has, if it was just listed
}

func (f fingerprint) plus(other fingerprint) fingerprint {
	return fingerprint{f.parts + other.parts, f.memberParts + other.memberParts, f.rows + other.rows, f.packs + other.packs}
}

// listing is the dot of "list parts". It has only some partitions, or all others.
type listing struct {
	From, To   uint16
	Partitions []string
	Others     bool
}

// addTo adds the fingerprints of its rows.
func (l listing) addTo(ctx context.Context, db *sinks.DB, listed map[metricDay]fingerprint) error {
	if len(l.Partitions) == 0 && !l.Others {
		return nil
	}
	return db.Query(ctx, sql.Of("list parts", l), func(rows driver.Rows) error {
		var at metricDay
		var f fingerprint
		err := rows.Scan(&at.metric, &at.day, &f.parts, &f.memberParts, &f.rows, &f.packs)
		listed[at] = listed[at].plus(f)
		return err
	})
}

// listParts returns the fingerprint of each day that has state, from one to another at least.
// Trusted has those of earlier rollups, or 0 for a day that must be listed. It spares reading the partitions that have not changed.
func listParts(ctx context.Context, db *sinks.DB, from, to uint16, trusted map[metricDay]uint64) (map[metricDay]fingerprint, error) {
	listed := map[metricDay]fingerprint{}
	if len(trusted) == 0 {
		return listed, listing{From: from, To: to, Others: true}.addTo(ctx, db, listed)
	}
	narrow, wide, err := readPartitions(ctx, db)
	if err != nil {
		return nil, err
	}
	if err := (listing{To: math.MaxUint16, Partitions: wide}).addTo(ctx, db, listed); err != nil {
		return nil, err
	}
	unchanged, settled := findUnchanged(narrow, trusted, listed)
	for at, parts := range trusted {
		if settled[at.day] {
			listed[at] = fingerprint{parts: parts}
		}
	}
	return listed, listing{From: from, To: to, Partitions: slices.Concat(wide, unchanged), Others: true}.addTo(ctx, db, listed)
}

// readPartitions returns the fingerprints of those that are within a month, over all tables and servers.
// It only names the wide ones, which have a few rows of the others' days.
func readPartitions(ctx context.Context, db *sinks.DB) (narrow map[string]uint64, wide []string, _ error) {
	narrow = map[string]uint64{}
	err := db.QueryEverywhere(ctx, sql.Of("list partitions", db), func(rows driver.Rows) error {
		var id string
		var parts uint64
		var isWide bool
		err := rows.Scan(&id, &parts, &isWide)
		narrow[id] += parts
		if isWide {
			wide = append(wide, id)
		}
		return err
	})
	maps.DeleteFunc(narrow, func(id string, _ uint64) bool { return slices.Contains(wide, id) })
	return narrow, wide, err
}

// findUnchanged returns the partitions whose fingerprint is that of a run of trusted days, less what those have elsewhere.
// It returns those days too.
func findUnchanged(partitions map[string]uint64, trusted map[metricDay]uint64,
	elsewhere map[metricDay]fingerprint) (ids []string, settled map[uint16]bool) {
	byDay, doubted := map[uint16]uint64{}, map[uint16]bool{}
	for at, parts := range trusted {
		byDay[at.day] += parts
		doubted[at.day] = doubted[at.day] || parts == 0
	}
	for at, f := range elsewhere {
		byDay[at.day] -= f.parts
	}
	days := slices.Sorted(maps.Keys(byDay))
	starts := map[uint64]int{0: 0} // of runs, by the sum of the days before them
	var sum uint64
	settled = map[uint16]bool{}
	for i, day := range days {
		sum += byDay[day]
		if doubted[day] {
			clear(starts)
		}
		for id, parts := range partitions {
			if start, found := starts[sum-parts]; found && !slices.Contains(ids, id) {
				ids = append(ids, id)
				for _, each := range days[start : i+1] {
					settled[each] = true
				}
			}
		}
		starts[sum] = i + 1
	}
	return ids, settled
}

// ChangedDays lists the days whose state may have changed since their last rollup.
func ChangedDays(ctx context.Context, db *sinks.DB) ([]uint16, error) {
	j := &Job{DB: db}
	if err := j.ReadRegistry(ctx); err != nil {
		return nil, err
	}
	last, err := readMarks(ctx, db)
	if err != nil {
		return nil, err
	}
	listed, err := listParts(ctx, db, 0, math.MaxUint16, j.trust(last, func(*mark) bool { return true }))
	days := map[uint16]bool{}
	for at, now := range listed {
		if old := last[at]; old == nil || old.parts != now.parts {
			days[at.day] = true
		}
	}
	return slices.Sorted(maps.Keys(days)), err
}

// trust returns what listParts takes. A mark that does not hold has its day listed.
func (j *Job) trust(last map[metricDay]*mark, holds func(*mark) bool) map[metricDay]uint64 {
	trusted := map[metricDay]uint64{}
	for at, m := range last {
		switch {
		case !isKept(j.Registry, at):
		case !holds(m):
			trusted[at] = 0
		case !m.empty():
			trusted[at] = m.parts
		}
	}
	return trusted
}
