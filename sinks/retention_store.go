package sinks

import (
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"slices"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/headcount/headcount/internal/retention"
)

// retentionStore is a rollup as retention.Store.
type retentionStore struct{ *rollup }

func (r retentionStore) State(ctx context.Context) (retention.State, error) {
	if err := r.readRegistry(ctx); err != nil {
		return retention.State{}, err
	}
	return r.registry.retention, nil
}

// requestBody is a request as the registry has it.
type requestBody struct {
	Before retention.Days `json:"before"`
	Nonce  string         `json:"nonce"`
}

func (r retentionStore) Request(ctx context.Context, before retention.Days) error {
	return r.store.register(ctx, r.registry, "retention", "request", asJSON(requestBody{before, rand.Text()}))
}

func (r retentionStore) Progress(ctx context.Context, request retention.Request) (retention.Progress, error) {
	p := retention.Progress{
		Metrics: map[uint64]string{}, Sources: map[uint64]string{},
		Checkpoints: map[retention.Pair]map[int32]int64{}, Ends: map[retention.Pair]map[int32]int64{},
	}
	for id, o := range r.registry.outlines {
		if !o.awaited() || r.registry.Retired[o.History] {
			continue
		}
		p.Metrics[id] = o.of.Name
		if !o.Live && request.Before.Of(o.History) > uint16(max(o.From, o.of.Closed)) {
			p.Updating = append(p.Updating, o.of.Name)
		}
	}
	sources := map[uint64]Source{}
	for _, name := range slices.Sorted(maps.Keys(r.registry.Sources)) {
		source := r.registry.Sources[name]
		sources[source.ID] = source
		if !r.registry.Retired[source.ID] {
			p.Sources[source.ID] = name
		}
	}
	// A cut takes back an end as it does a checkpoint.
	note := func(offsets map[retention.Pair]map[int32]int64, c Checkpoint) {
		pair, source := retention.Pair{Metric: c.Metric, Source: c.Source}, sources[c.Source]
		if offsets[pair] == nil {
			offsets[pair] = map[int32]int64{}
		}
		offsets[pair][c.Partition], _ = source.Resume(c)
	}
	err := r.store.query(ctx, "read the logs' ends", request.ID, func(rows driver.Rows) error {
		var ends LogEnds
		err := rows.Scan(&ends.Metric, &ends.Source, &ends.Positions)
		for partition, position := range ends.Positions {
			note(p.Ends, Checkpoint{Stream: Stream{ends.Metric, ends.Source, int32(partition)}, Position: position})
		}
		return err
	})
	if err != nil {
		return p, err
	}
	checkpoints, err := r.store.Checkpoints(ctx)
	for _, c := range checkpoints {
		note(p.Checkpoints, c)
	}
	return p, err
}

func (r retentionStore) Close(ctx context.Context, before retention.Days) error {
	return r.raise(ctx, "closed", before)
}

func (r retentionStore) Seal(ctx context.Context, before retention.Days) error {
	if err := r.raise(ctx, "sealed", before); err != nil {
		return err
	}
	return r.readRegistry(ctx) // as DeleteSealed goes no further than the seals that it has
}

// stepName names the entry of a step, for one metric or for all.
func stepName(step string, metric uint64) string {
	if metric == retention.All {
		return step
	}
	return fmt.Sprint(step, " ", metric)
}

// raise stores each day as its entry's version, so that it never moves back.
func (r retentionStore) raise(ctx context.Context, step string, days retention.Days) error {
	var rows [][]any
	for metric, day := range days {
		rows = append(rows, newEntry("retention", stepName(step, metric), uint64(day), "").values())
	}
	return r.store.insertUnder(ctx, r.ticket, "registry", registryColumns, rows)
}

func (r retentionStore) RollUp(ctx context.Context, from, before retention.Days) error {
	if err := r.readRegistry(ctx); err != nil { // a metric added meanwhile needs its final rollup too
		return err
	}
	closing := func(o outline, day uint16) bool { return from.Of(o.History) <= day && day < before.Of(o.History) }
	return r.rollUp(ctx, scope{from: from[retention.All], to: latest(before) - 1, has: closing, final: true})
}

// seal is an entry of the registry, with the day that it had when it was read.
type seal struct {
	Name      string
	Day       uint16
	Revisions []uint64 // of its metric, unless it is for all
}

// sealedRows is what the SQL needs to find them.
type sealedRows struct {
	All   seal
	Own   []seal // of single metrics
	Month uint32
}

func (r *Registry) sealOf(metric uint64) seal {
	return seal{Name: stepName("sealed", metric), Day: r.retention.Sealed[metric]}
}

func (r *Registry) sealedRows() sealedRows {
	sealed := sealedRows{All: r.sealOf(retention.All)}
	for _, h := range r.Histories {
		own := r.sealOf(h.ID())
		if own.Day == 0 {
			continue
		}
		for _, each := range h.Revisions {
			own.Revisions = append(own.Revisions, each.ID)
		}
		sealed.Own = append(sealed.Own, own)
	}
	return sealed
}

// DeleteSealed also takes any rows that a late writer has added to sealed days.
func (r retentionStore) DeleteSealed(ctx context.Context) error {
	sealed := r.registry.sealedRows()
	whole := map[uint32]bool{}
	err := r.store.query(ctx, "list months with sealed rows", sealed, func(rows driver.Rows) error {
		var month uint32
		var forAll bool
		err := rows.Scan(&month, &forAll)
		whole[month] = forAll
		return err
	})
	if err != nil || len(whole) == 0 {
		return err
	}
	r.Log.Info("the state of sealed days is deleted once clickhouse.delete_delay has passed")
	if err := r.store.delay.pass(ctx); err != nil {
		return err
	}
	for _, sealed.Month = range slices.Sorted(maps.Keys(whole)) {
		script := "delete the sealed days of a month"
		if whole[sealed.Month] {
			script = "drop a sealed month"
		}
		if err := r.store.execEverywhere(ctx, script, sealed); err != nil {
			return err
		}
	}
	return r.readRegistry(ctx) // as the rest of the rollup comes after a long wait
}
