package retention

import (
	"cmp"
	"context"
	"crypto/rand"
	"embed"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/headcount/headcount/internal/metric"
	"github.com/headcount/headcount/internal/registry"
	"github.com/headcount/headcount/internal/rollup"
	"github.com/headcount/headcount/sinks"
)

//go:embed *.sql
var files embed.FS

var sql = sinks.NewQueries(files)

// store is ClickHouse, as a rollup job sees it.
type store struct{ *rollup.Job }

func (r store) State(ctx context.Context) (State, error) {
	if err := r.ReadRegistry(ctx); err != nil {
		return State{}, err
	}
	return stateOf(r.Registry)
}

func stateOf(seen *registry.Registry) (State, error) {
	e := seen.Entry("retention", "request")
	var asked requestBody
	if err := json.Unmarshal([]byte(cmp.Or(e.Body, "null")), &asked); err != nil {
		return State{}, fmt.Errorf("the stored request of retention: %w", err)
	}
	return State{Request{e.ID, asked.Before}, seen.Closed, seen.Sealed}, nil
}

// Waiting returns the id of the request to close more days, or 0 if there is none. The rollup job tells of one that cannot be read.
func Waiting(seen *registry.Registry) uint64 {
	if state, _ := stateOf(seen); state.Request.Before.Passes(state.Closed) {
		return state.Request.ID
	}
	return 0
}

// awaits reports whether retention waits for a revision. A kind that is not known may have days.
func awaits(c registry.Claim) bool {
	_, counted := c.Of.Counted(c.Revision)
	return counted && (c.Kind.Daily() || !c.Kind.Known())
}

// requestBody is a request as the registry has it.
type requestBody struct {
	Before Days   `json:"before"`
	Nonce  string `json:"nonce"`
}

func (r store) Request(ctx context.Context, before Days) error {
	return r.Registry.Put(ctx, r.DB, "retention", "request", metric.JSON(requestBody{before, rand.Text()}))
}

func (r store) Progress(ctx context.Context, request Request) (Progress, error) {
	p := Progress{
		Metrics: map[uint64]string{}, Sources: map[uint64]string{},
		Checkpoints: map[Pair]map[int32]int64{}, Ends: map[Pair]map[int32]int64{},
	}
	for id, o := range r.Registry.Claims {
		if !awaits(o) || r.Registry.Retired[o.History] {
			continue
		}
		p.Metrics[id] = o.Of.Name
		if !o.Live && request.Before.Of(o.History) > uint16(max(o.From, o.Of.Closed)) {
			p.Updating = append(p.Updating, o.Of.Name)
		}
	}
	sources := map[uint64]registry.Source{}
	for _, name := range slices.Sorted(maps.Keys(r.Registry.Sources)) {
		source := r.Registry.Sources[name]
		sources[source.ID] = source
		if !r.Registry.Retired[source.ID] {
			p.Sources[source.ID] = name
		}
	}
	// A cut takes back an end as it does a checkpoint.
	note := func(offsets map[Pair]map[int32]int64, c sinks.Checkpoint) {
		pair, source := Pair{Metric: c.Metric, Source: c.Source}, sources[c.Source]
		if offsets[pair] == nil {
			offsets[pair] = map[int32]int64{}
		}
		offsets[pair][c.Partition], _ = source.Resume(c)
	}
	err := r.DB.Query(ctx, sql.Of("read the logs' ends", request.ID), func(rows driver.Rows) error {
		var ends LogEnds
		err := rows.Scan(&ends.Metric, &ends.Source, &ends.Positions)
		for partition, position := range ends.Positions {
			stream := sinks.Stream{Metric: ends.Metric, Source: ends.Source, Partition: int32(partition)}
			note(p.Ends, sinks.Checkpoint{Stream: stream, Position: position})
		}
		return err
	})
	if err != nil {
		return p, err
	}
	checkpoints, err := r.DB.Checkpoints(ctx)
	for _, c := range checkpoints {
		note(p.Checkpoints, c)
	}
	return p, err
}

func (r store) Close(ctx context.Context, before Days) error {
	return r.raise(ctx, "closed", before)
}

func (r store) Seal(ctx context.Context, before Days) error {
	if err := r.raise(ctx, "sealed", before); err != nil {
		return err
	}
	return r.ReadRegistry(ctx) // as DeleteSealed goes no further than the seals that it has
}

// stepName names the entry of a step, for one metric or for all.
func stepName(step string, metric uint64) string {
	if metric == registry.All {
		return step
	}
	return fmt.Sprint(step, " ", metric)
}

// raise stores each day as its entry's version, so that it never moves back.
func (r store) raise(ctx context.Context, step string, days Days) error {
	var entries []registry.Entry
	for metric, day := range days {
		entries = append(entries, registry.NewEntry("retention", stepName(step, metric), uint64(day), ""))
	}
	return registry.WriteUnder(ctx, r.DB, r.Ticket, entries...)
}

func (r store) RollUp(ctx context.Context, from, before Days) error {
	if err := r.ReadRegistry(ctx); err != nil { // a metric added meanwhile needs its final rollup too
		return err
	}
	closing := func(o registry.Claim, day uint16) bool {
		return from.Of(o.History) <= day && day < before.Of(o.History)
	}
	return r.Job.RollUp(ctx, rollup.Scope{From: from[registry.All], To: latest(before) - 1, Has: closing, Final: true})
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

func sealOf(r *registry.Registry, metric uint64) seal {
	return seal{Name: stepName("sealed", metric), Day: r.Sealed[metric]}
}

func sealedRowsOf(r *registry.Registry) sealedRows {
	sealed := sealedRows{All: sealOf(r, registry.All)}
	for _, h := range r.Histories {
		own := sealOf(r, h.ID())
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
func (r store) DeleteSealed(ctx context.Context) error {
	sealed := sealedRowsOf(r.Registry)
	whole := map[uint32]bool{}
	err := r.DB.Query(ctx, sql.Of("list months with sealed rows", sealed), func(rows driver.Rows) error {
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
	r.DB.Delay(ctx)
	for _, sealed.Month = range slices.Sorted(maps.Keys(whole)) {
		script := "delete the sealed days of a month"
		if whole[sealed.Month] {
			script = "drop a sealed month"
		}
		if err := r.DB.ExecEverywhere(ctx, sql.Of(script, sealed)); err != nil {
			return err
		}
	}
	return r.ReadRegistry(ctx) // as the rest of the rollup comes after a long wait
}
