package worker

import (
	"context"
	"fmt"
	"slices"

	"github.com/headcount/headcount/internal/metric"
	"github.com/headcount/headcount/internal/metric/cell"
	"github.com/headcount/headcount/internal/registry"
	"github.com/headcount/headcount/internal/retention"
	"github.com/headcount/headcount/sinks"
)

// lateLetters is the table of the records that were rejected as past retention.
const lateLetters = "late letters"

func registryKey(name string) factKey { return factKey{table: "registry", key: name} }

// simRetention is retention.State, where all metrics have the same days.
type simRetention struct {
	Request        retention.Request
	Closed, Sealed uint16
}

func forAll(day uint16) retention.Days {
	if day == 0 {
		return nil
	}
	return retention.Days{registry.All: day}
}

// retention reads the registry. A request's version is its epoch, its number, and last its day.
func (s *simStore) retention() simRetention {
	version := func(name string) uint64 { return uint64(max(0, s.durable.version(registryKey(name)))) }
	request := retention.Request{ID: version("request"), Before: forAll(uint16(version("request")))}
	return simRetention{Request: request, Closed: uint16(version("closed")), Sealed: uint16(version("sealed"))}
}

func (s *simStore) Registry(context.Context) (*registry.Registry, error) {
	state := s.retention()
	seen, _ := registry.Of([]registry.Entry{
		{Class: "erasures", ID: uint64(max(0, s.durable.version(registryKey("erasures"))))},
		{Class: "retention", Name: "closed", Version: uint64(state.Closed)},
		{Class: "retention", Name: "request", ID: state.Request.ID, Body: metric.JSON(map[string]any{"before": state.Request.Before})},
	})
	seen.Version, seen.Barrier, seen.Histories = 0, 0, s.histories()
	for _, f := range s.durable.rows {
		if f.key.table == "registry" {
			seen.Version += uint64(f.version) + 1
		}
		if f.key.table == "registry" && !slices.Contains([]string{"erasures", "revision", "live", "failure"}, f.key.key) {
			seen.Barrier += uint64(f.version) + 1
		}
	}
	if !s.pause() {
		return nil, errCrashed
	}
	return seen, nil
}

func (s *simStore) Stamp(ctx context.Context) (registry.Stamp, error) {
	seen, err := s.Registry(ctx)
	if err != nil {
		return registry.Stamp{}, err
	}
	return seen.Stamp, nil
}

// WriteLogEnds writes each report whole or not at all, as it is one row. Its version has a byte for each partition.
func (s *simStore) WriteLogEnds(_ context.Context, closing uint64, all []retention.LogEnds) error {
	var rows []fact
	for _, ends := range all {
		key := factKey{table: "ends", Stream: sinks.Stream{Metric: ends.Metric}, number: closing}
		report := fact{key: key}
		for partition, position := range ends.Positions {
			report.version |= position << (8 * partition)
		}
		rows = append(rows, report)
	}
	return s.insert(rows)
}

// promises is what retention may not reject.
type promises struct {
	began   map[uint64][]int64 // by request, the logs' ends as its rollup began
	closing []retention.Request
}

// simRollup is one rollup as retention.Store.
type simRollup struct {
	*world
	ticket sinks.Ticket
	began  []int64
	seen   simRetention
}

func (w *world) startRollup(owner *writer) {
	keepFrom := uint16(firstDay + 1 + w.random.IntN(10)/9)
	w.spawn(owner, func(pause func() bool) {
		// After a failure the next one takes over.
		if w.random.IntN(2) == 0 {
			_ = w.rollUp(owner, keepFrom)
		} else if r, err := w.newRollup(owner); err == nil {
			_ = retention.Grant(context.Background(), r) // as a worker would
		}
		for range w.random.IntN(60) {
			if !pause() {
				return
			}
		}
	})
}

func (w *world) newRollup(owner *writer) (r *simRollup, err error) {
	r = &simRollup{world: w, began: slices.Clone(w.ends)}
	r.ticket, err = w.store.NewTicket(context.Background())
	owner.ticket = r.ticket
	return r, err
}

func (w *world) rollUp(owner *writer, keepFrom uint16) error {
	ctx := context.Background()
	r, err := w.newRollup(owner)
	if err != nil {
		return err
	}
	if err := retention.Apply(ctx, r, forAll(keepFrom)); err != nil || len(w.rollups) == 0 {
		return err
	}
	return r.RollUp(ctx, nil, forAll(firstDay+3))
}

func (r *simRollup) State(context.Context) (retention.State, error) {
	r.seen = r.store.retention()
	state := retention.State{Request: r.seen.Request, Closed: forAll(r.seen.Closed), Sealed: forAll(r.seen.Sealed)}
	if !r.store.pause() {
		return state, errCrashed
	}
	return state, nil
}

func (r *simRollup) Request(_ context.Context, before retention.Days) error {
	epoch := r.seen.Request.ID>>32 + 1
	id := epoch<<32 | r.ticket.ID<<16 | uint64(before[registry.All])
	if r.promises.began == nil {
		r.promises.began = map[uint64][]int64{}
	}
	r.promises.began[id] = r.began
	return r.store.insert([]fact{{key: registryKey("request"), version: int64(id)}})
}

func (r *simRollup) Progress(_ context.Context, request retention.Request) (retention.Progress, error) {
	p := retention.Progress{Metrics: map[uint64]string{}, Sources: map[uint64]string{0: "events"},
		Checkpoints: map[retention.Pair]map[int32]int64{}, Ends: map[retention.Pair]map[int32]int64{}}
	for _, m := range r.plan.Metrics {
		p.Metrics[m.ID] = m.Name
	}
	for _, f := range r.store.durable.rows {
		pair := retention.Pair{Metric: f.key.Metric}
		switch {
		case f.key.table == "ends" && f.key.number == request.ID:
			p.Ends[pair] = map[int32]int64{0: f.version & 255, 1: f.version >> 8 & 255, 2: f.version >> 16}
		case f.key.table == "checkpoints":
			if p.Checkpoints[pair] == nil {
				p.Checkpoints[pair] = map[int32]int64{}
			}
			p.Checkpoints[pair][f.key.Partition] = f.version
		}
	}
	if !r.store.pause() {
		return p, errCrashed
	}
	return p, nil
}

func (r *simRollup) Close(_ context.Context, before retention.Days) error {
	r.promises.closing = append(r.promises.closing, r.seen.Request)
	return r.store.insertUnder(r.ticket, []fact{{key: registryKey("closed"), version: int64(before[registry.All])}})
}

func (r *simRollup) Seal(_ context.Context, before retention.Days) error {
	return r.store.insertUnder(r.ticket, []fact{{key: registryKey("sealed"), version: int64(before[registry.All])}})
}

// RollUp copies the scores. The heaviest copy wins, and the sealed days are not read.
func (r *simRollup) RollUp(_ context.Context, from, before retention.Days) error {
	first := max(from[registry.All], r.store.retention().Sealed)
	var rows []fact
	for _, f := range r.store.durable.rows {
		if f.key.table == "scores" && f.key.day >= first && f.key.day < before[registry.All] {
			f.key.table = "rollups"
			rows = append(rows, f)
		}
	}
	return r.store.insert(rows)
}

func (r *simRollup) DeleteSealed(context.Context) error {
	if !r.store.pause() {
		return errCrashed
	}
	sealed := r.store.retention().Sealed
	r.store.durable = r.store.durable.without(func(f fact) bool { return f.key.table != "rollups" && f.key.day > 0 && f.key.day < sealed })
	return nil
}

// checkLateLetter fails unless the record came after the start of a rollup that has closed its day.
func (w *world) checkLateLetter(f fact) {
	offset := int64(f.key.number)
	day := w.logs[f.key.Partition][offset].day
	allowed := slices.ContainsFunc(w.promises.closing, func(request retention.Request) bool {
		return day < request.Before[registry.All] && offset >= w.promises.began[request.ID][f.key.Partition]
	})
	if !allowed && w.wrong == nil {
		w.wrong = fmt.Errorf("retention rejected %+v, which was in Kafka before", f.key)
	}
}

// checkFinalRollups wants each event of a sealed day in its rollup, or else in a dead letter.
func (w *world) checkFinalRollups(stored map[factKey]fact) error {
	for partition, log := range w.logs {
		for offset, e := range log {
			i := slices.IndexFunc(w.plan.Metrics, func(m registry.Counted) bool { return m.Name == e.metric })
			if i < 0 || e.day >= w.store.retention().Sealed {
				continue
			}
			stream := sinks.Stream{Metric: w.plan.Metrics[i].ID, Partition: int32(partition)}
			rolled, found := stored[factKey{table: "rollups", Stream: stream, day: e.day, key: e.key}]
			if !found { // as it was past the limit on keys
				rolled, found = stored[factKey{table: "rollups", Stream: stream, day: e.day, key: cell.Other}]
			}
			_, late := stored[factKey{table: lateLetters, Stream: stream, number: uint64(offset)}]
			_, rejected := stored[factKey{table: "letters", Stream: stream, number: uint64(offset)}]
			inRollup := found && rolled.version >= int64(offset)
			if !inRollup && !late && !rejected {
				return fmt.Errorf("record %d of partition %d is in no rollup and no dead letter", offset, partition)
			}
		}
	}
	return nil
}

// comparable leaves out what depends on the schedule: the bookkeeping, and all that retention has touched.
func (w *world) comparable(stored map[factKey]fact) map[factKey]fact {
	var closed uint16
	for _, request := range w.promises.closing {
		closed = max(closed, request.Before[registry.All])
	}
	kept := map[factKey]fact{}
	for key, f := range stored {
		if w.touchedByUpdate(key) {
			continue
		}
		switch key.table {
		case "tickets", "registry", "ends", "rollups", "milestones", "returns", lateLetters:
			continue
		case "letters", "copy_marks":
			if w.logs[key.Partition][key.number].day < closed {
				continue
			}
		case "checkpoints":
			if closed > 0 {
				f.tally = sinks.Tally{}
			}
		default:
			if key.day > 0 && key.day < w.store.retention().Closed {
				continue
			}
		}
		kept[key] = f
	}
	return kept
}
