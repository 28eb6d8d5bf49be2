package registry

import (
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/headcount/headcount/internal/metric"
	"github.com/headcount/headcount/sinks"
)

// Ignore rules may be long, and many revisions have the same. So each text is stored once, under its hash.

// RulesName is what Revision.Rules holds for some ignore rules. It is empty if they are.
func RulesName(rules []metric.Filter) string {
	if len(rules) == 0 {
		return ""
	}
	return fmt.Sprint(sinks.Digest(metric.JSON(rules)))
}

func firstRulesName(metric uint64) string { return fmt.Sprint("first rules of ", metric) }

func firstMaxIDsName(metric uint64) string { return fmt.Sprint("first max ids of ", metric) }

// Define starts a metric afresh, under a new id. MaxIDs is as in a revision, and starts as in its places. Both are by source.
// They decide outcomes, so they are stored first.
func Define(ctx context.Context, db *sinks.DB, seen *Registry, m metric.Definition,
	maxIDs map[uint64]int, starts map[uint64][]int64) error {
	if err := storeZones(ctx, db, seen, m.SiteTimezones); err != nil {
		return err
	}
	first := seen.Next("metric", m.Name, m.Stored())
	asRow := func(source uint64) []any { return []any{first.ID, source, starts[source]} }
	err := sinks.Insert(ctx, db, "revision_places", "metric_id, source_id, starts", slices.Collect(maps.Keys(starts)), asRow)
	if err == nil && len(maxIDs) > 0 {
		err = Write(ctx, db, NewEntry(Bookkeeping, firstMaxIDsName(first.ID), 1, metric.JSON(maxIDs)))
	}
	if err != nil {
		return err
	}
	entries := []Entry{first}
	if len(m.Ignore) > 0 { // so that an update can tell whether they have changed
		entries = append(entries, NewEntry(Bookkeeping, firstRulesName(first.ID), 1, RulesName(m.Ignore)))
	}
	return Write(ctx, db, entries...)
}

// Drop takes a metric out of every view.
func Drop(ctx context.Context, db *sinks.DB, seen *Registry, name string) error {
	return seen.Put(ctx, db, "metric", name, "")
}

// Draft is a revision that is about to be stored, with the places of its sources.
type Draft struct {
	Revision
	Places map[uint64]Places
}

// Revise stores revisions as one update. They stay pending until SetLive.
func Revise(ctx context.Context, db *sinks.DB, seen *Registry, rules []metric.Filter, drafts ...Draft) error {
	var update uint64
	for _, h := range seen.Histories {
		update = max(update, h.Revisions[len(h.Revisions)-1].Update)
	}
	var entries []Entry
	var rows [][]any
	for _, d := range drafts {
		d.Update, d.Rules, d.Nonce = update+1, RulesName(rules), rand.Text()
		e := NewEntry("revision", d.Nonce, 1, metric.JSON(d.Revision))
		entries = append(entries, e)
		for source, p := range d.Places {
			rows = append(rows, []any{e.ID, source, p.Starts, p.Needs, p.Ends})
		}
	}
	// What a revision refers to comes first.
	for _, d := range drafts {
		if err := storeZones(ctx, db, seen, d.Definition.SiteTimezones); err != nil {
			return err
		}
	}
	if len(rules) > 0 {
		if err := Write(ctx, db, NewEntry("rules", RulesName(rules), 1, metric.JSON(rules))); err != nil {
			return err
		}
	}
	asIs := func(row []any) []any { return row }
	if err := sinks.Insert(ctx, db, "revision_places", "metric_id, source_id, starts, needs, ends", rows, asIs); err != nil {
		return err
	}
	return Write(ctx, db, entries...)
}

// SetLive is one row for all the revisions of an update, so that no reader sees a part of it.
func SetLive(ctx context.Context, db *sinks.DB, t sinks.Ticket, ids []uint64) error {
	return WriteUnder(ctx, db, t, NewEntry("live", strings.Trim(fmt.Sprint(ids), "[]"), 1, ""))
}

// SetFailed says why a pending revision will not go live.
func SetFailed(ctx context.Context, db *sinks.DB, id uint64, reason string) error {
	return Write(ctx, db, NewEntry("failure", fmt.Sprint(id), 1, reason))
}

// ReadPlaces returns those of the revisions that are pending or have days, by revision and source. A first revision has at most Starts.
func ReadPlaces(ctx context.Context, db *sinks.DB, seen *Registry) (map[uint64]map[uint64]Places, error) {
	all := map[uint64]map[uint64]Places{}
	var ids []uint64
	for id := range seen.Claims {
		ids, all[id] = append(ids, id), map[uint64]Places{}
	}
	if len(ids) == 0 {
		return all, nil
	}
	return all, db.Query(ctx, sql.Of("read places", ids), func(rows driver.Rows) error {
		var id, source uint64
		var p Places
		if err := rows.Scan(&id, &source, &p.Starts, &p.Needs, &p.Ends); err != nil {
			return err
		}
		all[id][source] = p
		return nil
	})
}

// Bind stores what log a topic is. A source with no ID gets one.
func Bind(ctx context.Context, db *sinks.DB, seen *Registry, name string, source Source) error {
	if source.ID == 0 {
		source.ID = sinks.Digest("source", name)
	}
	return seen.Put(ctx, db, "source", name, metric.JSON(source))
}

// SetRetired stores whether the metric or source with an id is in Registry.Retired. A metric's is that of its history.
func SetRetired(ctx context.Context, db *sinks.DB, seen *Registry, id uint64, retired bool) error {
	return seen.Put(ctx, db, "retired", fmt.Sprint(id), strconv.FormatBool(retired))
}
