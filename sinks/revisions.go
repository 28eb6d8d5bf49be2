package sinks

import (
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/headcount/headcount/internal/base/revision"
)

// Ignore rules may be long, and many revisions have the same. So each text is stored once, under its hash.

// RulesName is what Revision.Rules holds for some ignore rules. It is empty if they are.
func RulesName(rules string) string {
	if rules == "" {
		return ""
	}
	return fmt.Sprint(idOf(rules))
}

// Rules returns the text of a revision's ignore rules.
func (r *Registry) Rules(of revision.Revision) string { return r.entry("rules", of.Rules).body }

func firstRulesName(metric uint64) string { return fmt.Sprint("first rules of ", metric) }

func firstMaxIDsName(metric uint64) string { return fmt.Sprint("first max ids of ", metric) }

// FirstRevision is what is stored with a new metric.
type FirstRevision struct {
	Definition string
	// Rules are the ignore rules of the day, so that an update can tell whether they have changed.
	Rules string
	// MaxIDs is as in a revision, and Starts as in its places. Both are by source.
	MaxIDs map[uint64]int
	Starts map[uint64][]int64
}

// DefineWith is Define for a metric that is to be counted. What decides outcomes is stored first.
func (s *Store) DefineWith(ctx context.Context, seen *Registry, name string, first FirstRevision) error {
	metric := seen.next("metric", name, first.Definition)
	sources := slices.Collect(maps.Keys(first.Starts))
	asRow := func(source uint64) []any { return []any{metric.id, source, first.Starts[source]} }
	if err := insert(ctx, s, "revision_places", "metric_id, source_id, starts", sources, asRow); err != nil {
		return err
	}
	if len(first.MaxIDs) > 0 {
		if err := s.writeEntries(ctx, newEntry(bookkeeping, firstMaxIDsName(metric.id), 1, asJSON(first.MaxIDs))); err != nil {
			return err
		}
	}
	if first.Rules == "" {
		return s.writeEntries(ctx, metric)
	}
	return s.writeEntries(ctx, metric, newEntry(bookkeeping, firstRulesName(metric.id), 1, RulesName(first.Rules)))
}

// Revise stores revisions as one update, each with the places of its sources. They stay pending until Advance finds them ready.
func (s *Store) Revise(ctx context.Context, seen *Registry, rules string,
	revisions map[*revision.Revision]map[uint64]revision.Places) error {
	var update uint64
	for _, h := range seen.Histories {
		update = max(update, h.Revisions[len(h.Revisions)-1].Update)
	}
	var entries []entry
	var rows [][]any
	for r, bySource := range revisions {
		r.Update, r.Rules, r.Nonce = update+1, RulesName(rules), rand.Text()
		e := newEntry("revision", r.Nonce, 1, asJSON(r))
		entries = append(entries, e)
		for source, p := range bySource {
			rows = append(rows, []any{e.id, source, p.Starts, p.Needs, p.Ends})
		}
	}
	// What a revision refers to comes first.
	if rules != "" {
		if err := s.writeEntries(ctx, newEntry("rules", RulesName(rules), 1, rules)); err != nil {
			return err
		}
	}
	asIs := func(row []any) []any { return row }
	if err := insert(ctx, s, "revision_places", "metric_id, source_id, starts, needs, ends", rows, asIs); err != nil {
		return err
	}
	return s.writeEntries(ctx, entries...)
}

// Places returns those of the revisions that are pending or have days, by revision and source. A first revision has at most Starts.
func (s *Store) Places(ctx context.Context, seen *Registry) (map[uint64]map[uint64]revision.Places, error) {
	all := map[uint64]map[uint64]revision.Places{}
	var ids []uint64
	for id := range seen.outlines {
		ids, all[id] = append(ids, id), map[uint64]revision.Places{}
	}
	if len(ids) == 0 {
		return all, nil
	}
	return all, s.query(ctx, "read places", ids, func(rows driver.Rows) error {
		var id, source uint64
		var p revision.Places
		if err := rows.Scan(&id, &source, &p.Starts, &p.Needs, &p.Ends); err != nil {
			return err
		}
		all[id][source] = p
		return nil
	})
}

// Advance makes live the pending revisions that have caught up. Today is for their rollups.
func (s *Store) Advance(ctx context.Context, today uint16) error {
	return revision.Advance(ctx, &advancement{store: s, today: today})
}

// advancement is one call of Advance, as revision.Store.
type advancement struct {
	store    *Store
	today    uint16
	registry *Registry
	catchup  *Catchup // nil until it is needed
}

func (a *advancement) Histories(ctx context.Context) (all []*revision.History, err error) {
	if a.registry, err = a.store.Registry(ctx); err != nil {
		return nil, err
	}
	for _, h := range a.registry.Histories {
		if !a.registry.Retired[h.ID()] {
			all = append(all, h)
		}
	}
	return all, nil
}

func (a *advancement) Progress(ctx context.Context, h *revision.History, r revision.Revision) (_ revision.Progress, err error) {
	if a.catchup == nil {
		if a.catchup, err = a.store.Catchup(ctx, a.registry); err != nil {
			return nil, err
		}
	}
	return a.catchup.Of(h, r), nil
}

func (a *advancement) RollUp(ctx context.Context, ids []uint64) error {
	return a.store.rollUpAsBefore(ctx, a.today, func(o outline) bool { return slices.Contains(ids, o.ID) })
}

// GoLive is one row, so that no reader sees a part of it. Its ticket is one of the checkpoints that it rests on.
func (a *advancement) GoLive(ctx context.Context, ids []uint64) error {
	ticket, err := a.store.NewTicket(ctx)
	if err != nil {
		return err
	}
	for _, c := range a.catchup.checkpoints {
		if c.Metric == ids[0] && c.Position > ticket.Last.Position {
			ticket.Last = c
		}
	}
	e := newEntry("live", strings.Trim(fmt.Sprint(ids), "[]"), 1, "")
	return a.store.insertUnder(ctx, ticket, "registry", registryColumns, [][]any{e.values()})
}

func (a *advancement) Fail(ctx context.Context, id uint64, reason string) error {
	return a.store.writeEntries(ctx, newEntry("failure", fmt.Sprint(id), 1, reason))
}
