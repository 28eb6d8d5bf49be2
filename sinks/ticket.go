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

var ticketColumns = Columns{"id UInt64", "sequence UInt64"}

// Ticket is a writer's proof that the database still has all that it wrote. Nobody else writes it, and the holder raises its sequence
// before each flush's rows. So an emptied database lacks it, and one that was put back from a backup has a lower sequence.
//
// A checkpoint, a seal or a rollup's mark speaks for earlier rows, so it is written under a ticket. The server checks that
// in the same statement, so there is no moment between the check and the write.
type Ticket struct {
	ID       uint64
	Sequence uint64     // the latest that the database has acknowledged
	Last     Checkpoint // the latest that the holder wrote or read, if any
}

// NewTicket stores a ticket that no other database, and no earlier backup of this one, has.
func (db *DB) NewTicket(ctx context.Context) (Ticket, error) {
	t := Ticket{ID: rand.Uint64()}
	return t, db.WriteTickets(ctx, t)
}

// WriteTickets is for a restore, which keeps some of the backup's.
func (db *DB) WriteTickets(ctx context.Context, tickets ...Ticket) error {
	return Insert(ctx, db, "tickets", ticketColumns.Names(), tickets, func(t Ticket) []any { return []any{t.ID, t.Sequence} })
}

// CheckTicket returns ErrLost unless the ticket holds.
func (db *DB) CheckTicket(ctx context.Context, t Ticket) error {
	return asLost(db.Exec(ctx, shared.Of("check the ticket", t)))
}

// RenewTicket checks the ticket, and stores a sequence that no backup has yet. Each call needs a higher one.
func (db *DB) RenewTicket(ctx context.Context, t Ticket, sequence uint64) error {
	return db.InsertUnder(ctx, t, "tickets", ticketColumns, [][]any{{t.ID, sequence}})
}

// FindTickets returns those of the ids that this database issued.
func (db *DB) FindTickets(ctx context.Context, ids []uint64) (found []uint64, err error) {
	err = db.Query(ctx, shared.Of("find tickets", ids), func(rows driver.Rows) error {
		var id uint64
		err := rows.Scan(&id)
		found = append(found, id)
		return err
	})
	return found, err
}

// WriteCheckpoints stores them unless the ticket is lost. It must follow the writes of all that they cover.
func (db *DB) WriteCheckpoints(ctx context.Context, t Ticket, checkpoints []Checkpoint) error {
	size := func(c Checkpoint) int { return rowOverhead + len(c.TopicID) }
	return inPieces(db.sizeOf("checkpoints"), &checkpoints, size, func(some []Checkpoint) error {
		var rows [][]any
		for _, c := range some {
			rows = append(rows, c.values())
		}
		return db.InsertUnder(ctx, t, "checkpoints", checkpointColumns, rows)
	})
}

// InsertUnder inserts rows if the ticket holds.
func (db *DB) InsertUnder(ctx context.Context, t Ticket, table string, columns Columns, rows [][]any) error {
	if len(rows) == 0 {
		return nil
	}
	data := map[string]any{"Table": table, "Columns": columns.Names(), "Ticket": t}
	insert := shared.Of("insert under a ticket", data).With(Sent{"sent_rows", columns, rows})
	ctx, cancel := context.WithTimeout(ctx, db.timeout)
	defer cancel()
	return asLost(db.explain("insert into "+table, execAll(ctx, db.conn, db.templates.render(insert), insert.sent...)))
}

func asLost(err error) error {
	if chconn.Is(err, chconn.ThrowIf) {
		return ErrLost
	}
	return err
}
