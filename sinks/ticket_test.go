package sinks_test

import (
	"errors"
	"testing"

	"github.com/headcount/headcount/sinks"
	"github.com/headcount/headcount/test/testrig/inprocess"
)

// The database may go between a writer's last look and its write, so the write itself must fail.
func TestNothingIsWrittenUnderALostTicket(t *testing.T) {
	s, ctx := inprocess.New(t), t.Context()
	ticket, err := s.DB.NewTicket(ctx)
	s.Must(err)
	first := sinks.Checkpoint{Stream: sinks.Stream{Metric: 1, Source: 1}, Position: 5}
	s.Must(s.DB.RenewTicket(ctx, ticket, 1))
	s.Must(s.DB.WriteCheckpoints(ctx, ticket, []sinks.Checkpoint{first}))
	s.Must(s.DB.CheckTicket(ctx, sinks.Ticket{ID: ticket.ID, Sequence: 1, Last: first}))

	later := sinks.Checkpoint{Stream: first.Stream, Position: 6}
	for name, lost := range map[string]sinks.Ticket{
		"another database's": {ID: ticket.ID + 1}, "renewed since the backup": {ID: ticket.ID, Sequence: 2},
		"past the checkpoints": {ID: ticket.ID, Sequence: 1, Last: later},
	} {
		for write, err := range map[string]error{
			"check":      s.DB.CheckTicket(ctx, lost),
			"renewal":    s.DB.RenewTicket(ctx, lost, 3),
			"checkpoint": s.DB.WriteCheckpoints(ctx, lost, []sinks.Checkpoint{later}),
		} {
			if !errors.Is(err, sinks.ErrLost) {
				t.Errorf("a %s under a ticket that is %s: %v", write, name, err)
			}
		}
	}
	s.Expect("SELECT max(position) FROM checkpoints", "[[5]]")
	s.Expect("SELECT max(sequence) FROM tickets", "[[1]]")
}
