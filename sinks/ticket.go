package sinks

import (
	"context"
	"math/rand/v2"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/headcount/headcount/internal/retry"
	"github.com/headcount/headcount/internal/servers/chconn"
)

// ErrLost says that the database no longer has what a Ticket's holder wrote to it.
var ErrLost = retry.Refuse("the database was emptied, made again or restored to an earlier moment")

var ticketColumns = columnList{"id UInt64", "sequence UInt64"}

// Ticket is a writer's proof that the database still has all that it wrote. A checkpoint or a seal speaks
// for earlier rows, so it is written under a ticket, which the server checks in the same statement.
type Ticket struct {
	ID       uint64
	Sequence uint64     // the latest that the database has acknowledged
	Last     Checkpoint // the latest that the holder wrote or read, if any
}

// NewTicket stores a ticket that no other database, and no earlier backup of this one, has.
func (s *Store) NewTicket(ctx context.Context) (Ticket, error) {
	t := Ticket{ID: rand.Uint64()}
	return t, s.writeTickets(ctx, t)
}

func (s *Store) writeTickets(ctx context.Context, tickets ...Ticket) error {
	return insert(ctx, s, "tickets", ticketColumns.names(), tickets, func(t Ticket) []any { return []any{t.ID, t.Sequence} })
}

// CheckTicket returns ErrLost unless the ticket holds.
func (s *Store) CheckTicket(ctx context.Context, t Ticket) error {
	return asLost(s.exec(ctx, "check the ticket", t))
}

// RenewTicket checks the ticket, and stores a sequence that no backup has yet. Each call needs a higher one.
func (s *Store) RenewTicket(ctx context.Context, t Ticket, sequence uint64) error {
	return s.insertUnder(ctx, t, "tickets", ticketColumns, [][]any{{t.ID, sequence}})
}

// FindTickets returns those of the ids that this database issued.
func (s *Store) FindTickets(ctx context.Context, ids []uint64) (found []uint64, err error) {
	err = s.query(ctx, "find tickets", ids, func(rows driver.Rows) error {
		var id uint64
		err := rows.Scan(&id)
		found = append(found, id)
		return err
	})
	return found, err
}

// WriteCheckpointsUnder is WriteCheckpoints, unless the ticket is lost.
func (s *Store) WriteCheckpointsUnder(ctx context.Context, t Ticket, checkpoints []Checkpoint) error {
	size := func(c Checkpoint) int { return rowOverhead + len(c.TopicID) }
	return inPieces(s.sizeOf("checkpoints"), &checkpoints, size, func(some []Checkpoint) error {
		var rows [][]any
		for _, c := range some {
			rows = append(rows, c.values())
		}
		return s.insertUnder(ctx, t, "checkpoints", checkpointColumns, rows)
	})
}

// insertUnder inserts rows if the ticket holds.
func (s *Store) insertUnder(ctx context.Context, t Ticket, table string, columns columnList, rows [][]any) error {
	if len(rows) == 0 {
		return nil
	}
	ctx, err := sending(ctx, sentTable{"sent_rows", columns, rows})
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	sql := render(s.sql, "insert under a ticket", map[string]any{"Table": table, "Columns": columns.names(), "Ticket": t})
	return asLost(s.explain("insert into "+table, s.conn.Exec(ctx, sql)))
}

func asLost(err error) error {
	if chconn.Is(err, chconn.ThrowIf) {
		return ErrLost
	}
	return err
}
