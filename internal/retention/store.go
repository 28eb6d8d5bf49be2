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

func (s store) State(ctx context.Context) (State, error) {
	if err := s.ReadRegistry(ctx); err != nil {
		return State{}, err
	}
	return stateOf(s.Registry)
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

func (s store) Request(ctx context.Context, before Days) error {
	return s.Registry.Put(ctx, s.DB, "retention", "request", metric.JSON(requestBody{before, rand.Text()}))
}

func (s store) Progress(ctx context.Context, request Request) (Progress, error) {
	p := Progress{
		Metrics: map[uint64]string{}, Sources: map[uint64]string{},
		Checkpoints: map[Pair]map[int32]int64{}, Ends: map[Pair]map[int32]int64{},
	}
	for id, claim := range s.Registry.Claims {
		if !awaits(claim) || s.Registry.Retired[claim.History] {
			continue
		}
		p.Metrics[id] = claim.Of.Name
		if !claim.Live && request.Before.Of(claim.History) > uint16(max(claim.From, claim.Of.Closed)) {
			p.Updating = append(p.Updating, claim.Of.Name)
		}
	}
	sources := map[uint64]registry.Source{}
	for _, name := range slices.Sorted(maps.Keys(s.Registry.Sources)) {
		source := s.Registry.Sources[name]
		sources[source.ID] = source
		if !s.Registry.Retired[source.ID] {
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
	err := s.DB.Query(ctx, sql.Of("read the logs' ends", request.ID), func(rows driver.Rows) error {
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
	checkpoints, err := s.DB.Checkpoints(ctx)
	for _, c := range checkpoints {
		note(p.Checkpoints, c)
	}
	return p, err
}

func (s store) Close(ctx context.Context, before Days) error {
	return s.raise(ctx, "closed", before)
}

func (s store) Seal(ctx context.Context, before Days) error {
	if err := s.raise(ctx, "sealed", before); err != nil {
		return err
	}
	return s.ReadRegistry(ctx) // as DeleteSealed goes no further than the seals that it has
}

// stepName names the entry of a step, for one metric or for all.
func stepName(step string, metric uint64) string {
	if metric == registry.All {
		return step
	}
	return fmt.Sprint(step, " ", metric)
}

// raise stores each day as its entry's version, so that it never moves back.
func (s store) raise(ctx context.Context, step string, days Days) error {
	var entries []registry.Entry
	for metric, day := range days {
		entries = append(entries, registry.NewEntry("retention", stepName(step, metric), uint64(day), ""))
	}
	return registry.WriteUnder(ctx, s.DB, s.Ticket, entries...)
}

func (s store) RollUp(ctx context.Context, from, before Days) error {
	if err := s.ReadRegistry(ctx); err != nil { // a metric added meanwhile needs its final rollup too
		return err
	}
	closing := func(claim registry.Claim, day uint16) bool {
		return from.Of(claim.History) <= day && day < before.Of(claim.History)
	}
	return s.Job.RollUp(ctx, rollup.Scope{From: from[registry.All], To: latest(before) - 1, Has: closing, Final: true})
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

func sealOf(seen *registry.Registry, metric uint64) seal {
	return seal{Name: stepName("sealed", metric), Day: seen.Sealed[metric]}
}

func sealedRowsOf(seen *registry.Registry) sealedRows {
	sealed := sealedRows{All: sealOf(seen, registry.All)}
	for _, h := range seen.Histories {
		own := sealOf(seen, h.ID())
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
func (s store) DeleteSealed(ctx context.Context) error {
	sealed := sealedRowsOf(s.Registry)
	whole := map[uint32]bool{}
	err := s.DB.Query(ctx, sql.Of("list months with sealed rows", sealed), func(rows driver.Rows) error {
		var month uint32
		var forAll bool
		err := rows.Scan(&month, &forAll)
		whole[month] = forAll
		return err
	})
	if err != nil || len(whole) == 0 {
		return err
	}
	s.Log.Info("the state of sealed days is deleted once clickhouse.delete_delay has passed")
	s.DB.Delay(ctx)
	for _, sealed.Month = range slices.Sorted(maps.Keys(whole)) {
		script := "delete the sealed days of a month"
		if whole[sealed.Month] {
			script = "drop a sealed month"
		}
		if err := s.DB.ExecEverywhere(ctx, sql.Of(script, sealed)); err != nil {
			return err
		}
	}
	return s.ReadRegistry(ctx) // as the rest of the rollup comes after a long wait
}
