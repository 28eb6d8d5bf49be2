package sinks

import (
	"errors"
	"math"
	"testing"

	"github.com/headcount/headcount/aggregators"
	"github.com/headcount/headcount/internal/retention"
	"github.com/headcount/headcount/test/testrig"
)

// The database may go between a writer's last look and its write, so the write itself must fail.
func TestNothingIsWrittenUnderALostTicket(t *testing.T) {
	r, ctx := newRig(t, testrig.ClickHouse(t)), t.Context()
	r.write(r.streams["likes"], aggregators.Scores, &aggregators.Row{Day: feb1, Key: "a", Score: 1})
	ticket, err := r.NewTicket(ctx)
	must(t, err)
	first := Checkpoint{Stream: r.streams["likes"], Position: 5}
	must(t, r.RenewTicket(ctx, ticket, 1))
	must(t, r.WriteCheckpointsUnder(ctx, ticket, []Checkpoint{first}))
	must(t, r.CheckTicket(ctx, Ticket{ticket.ID, 1, first}))

	later := Checkpoint{Stream: first.Stream, Position: 6}
	for name, lost := range map[string]Ticket{
		"another database's": {ID: ticket.ID + 1}, "renewed since the backup": {ID: ticket.ID, Sequence: 2},
		"past the checkpoints": {ticket.ID, 1, later},
	} {
		stale := retentionStore{&rollup{store: r.Store, ticket: lost, registry: r.registry()}}
		for write, err := range map[string]error{
			"check":      r.CheckTicket(ctx, lost),
			"renewal":    r.RenewTicket(ctx, lost, 3),
			"checkpoint": r.WriteCheckpointsUnder(ctx, lost, []Checkpoint{later}),
			"close":      stale.Close(ctx, retention.Days{retention.All: feb1 + 1}),
			"seal":       stale.Seal(ctx, retention.Days{retention.All: feb1 + 1}),
			"mark":       stale.RollUp(ctx, nil, retention.Days{retention.All: math.MaxUint16}),
		} {
			if !errors.Is(err, ErrLost) {
				t.Errorf("a %s under a ticket that is %s: %v", write, name, err)
			}
		}
		must(t, r.execEverywhere(ctx, "drop a sealed month", sealedRows{Month: 202402}))
		must(t, r.execEverywhere(ctx, "delete the sealed days of a month", sealedRows{Month: 202402}))
	}
	r.expect("SELECT max(position) FROM checkpoints", "[[5]]")
	r.expect("SELECT max(sequence) FROM tickets", "[[1]]")
	r.expect("SELECT count() FROM rolled", "[[0]]")
	r.expect("SELECT count() FROM likes_daily", "[[1]]")
}
