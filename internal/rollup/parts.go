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

// listing is the dot of "list parts". It leaves out some partitions, but for some days.
type listing struct {
	From, To   uint16
	Partitions []string
	Days       []uint16
}

// listParts returns the fingerprint of each day that has state. Trusted has those of earlier rollups, or 0 for a day that must be
// listed. A partition whose fingerprint is the sum of those of a run of days has not changed, and its rows are not read.
func listParts(ctx context.Context, db *sinks.DB, from, to uint16, trusted map[metricDay]uint64) (map[metricDay]fingerprint, error) {
	partitions, settled, err := findUnchanged(ctx, db, trusted)
	if err != nil {
		return nil, err
	}
	asked := listing{From: from, To: to, Partitions: partitions}
	listed, err := asked.read(ctx, db)
	if err != nil {
		return nil, err
	}
	for at := range listed {
		if settled[at.day] { // it has rows in another partition too
			delete(settled, at.day)
			asked.Days = append(asked.Days, at.day)
		}
	}
	if asked.Days != nil {
		if listed, err = asked.read(ctx, db); err != nil {
			return nil, err
		}
	}
	for at, parts := range trusted {
		if _, found := listed[at]; !found && settled[at.day] {
			listed[at] = fingerprint{parts: parts}
		}
	}
	return listed, nil
}

func (l listing) read(ctx context.Context, db *sinks.DB) (map[metricDay]fingerprint, error) {
	listed := map[metricDay]fingerprint{}
	return listed, db.Query(ctx, sql.Of("list parts", l), func(rows driver.Rows) error {
		var at metricDay
		var f fingerprint
		err := rows.Scan(&at.metric, &at.day, &f.parts, &f.memberParts, &f.rows, &f.packs)
		listed[at] = f
		return err
	})
}

// findUnchanged returns the partitions that are as some marks saw them, and their days.
func findUnchanged(ctx context.Context, db *sinks.DB, trusted map[metricDay]uint64) (ids []string, settled map[uint16]bool, _ error) {
	if len(trusted) == 0 {
		return nil, nil, nil
	}
	partitions, err := readPartitions(ctx, db)
	if err != nil {
		return nil, nil, err
	}
	byDay, doubted := map[uint16]uint64{}, map[uint16]bool{}
	for at, parts := range trusted {
		byDay[at.day] += parts
		doubted[at.day] = doubted[at.day] || parts == 0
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
			if start, found := starts[sum-parts]; found {
				ids = append(ids, id)
				delete(partitions, id)
				for _, each := range days[start : i+1] {
					settled[each] = true
				}
			}
		}
		starts[sum] = i + 1
	}
	return ids, settled, nil
}

// readPartitions returns their fingerprints, over all tables and servers.
func readPartitions(ctx context.Context, db *sinks.DB) (map[string]uint64, error) {
	partitions := map[string]uint64{}
	return partitions, db.QueryEverywhere(ctx, sql.Of("list partitions", db), func(rows driver.Rows) error {
		var id string
		var parts uint64
		err := rows.Scan(&id, &parts)
		partitions[id] += parts
		return err
	})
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
