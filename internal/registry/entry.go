package registry

import (
	"context"
	"fmt"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/headcount/headcount/sinks"
)

// Bookkeeping is the class of the entries that decide no record's outcome, so that workers need not start over for them.
const Bookkeeping = "bookkeeping"

// erasuresAndUpdates are the classes of the entries that those write.
var erasuresAndUpdates = []string{"erasures", "revision", "rules", zonesClass, "live", "failure"}

var columns = sinks.Columns{"kind String", "name String", "epoch UInt64", "id UInt64", "body String", "schema_version UInt32"}

// Entry is a row of the registry. Of those with one class and name, the highest version is current.
type Entry struct {
	Class, Name   string // the columns kind and name
	Version, ID   uint64 // the columns epoch and id
	Body          string
	SchemaVersion uint32 // of the release that wrote it
}

// NewEntry makes an id that covers the body, so two rival definitions never share rows.
func NewEntry(class, name string, version uint64, body string) Entry {
	return Entry{class, name, version, sinks.Digest(class, name, fmt.Sprint(version), body), body, uint32(sinks.SchemaVersion)}
}

func (e Entry) values() []any {
	return []any{e.Class, e.Name, e.Version, e.ID, e.Body, e.SchemaVersion}
}

// Scan reads a row that has all the columns, in that order.
func (e *Entry) Scan(rows driver.Rows) error {
	return rows.Scan(&e.Class, &e.Name, &e.Version, &e.ID, &e.Body, &e.SchemaVersion)
}

// Entry returns the current one of a class and name, or the zero Entry.
func (r *Registry) Entry(class, name string) Entry { return r.entries[[2]string{class, name}] }

// Next makes the entry that follows the current one. So writers who saw the same state and decide alike write the same row.
func (r *Registry) Next(class, name, body string) Entry {
	return NewEntry(class, name, r.Entry(class, name).Version+1, body)
}

// Put stores the next entry of a class and name.
func (r *Registry) Put(ctx context.Context, db *sinks.DB, class, name, body string) error {
	return Write(ctx, db, r.Next(class, name, body))
}

// Write stores entries in one insert.
func Write(ctx context.Context, db *sinks.DB, entries ...Entry) error {
	return sinks.Insert(ctx, db, "registry", columns.Names(), entries, Entry.values)
}

// WriteUnder is Write for entries that speak for earlier rows.
func WriteUnder(ctx context.Context, db *sinks.DB, t sinks.Ticket, entries ...Entry) error {
	var rows [][]any
	for _, e := range entries {
		rows = append(rows, e.values())
	}
	return db.InsertUnder(ctx, t, "registry", columns, rows)
}

// WriteOnce stores the first entry of a class and name, unless there is one. The server looks and writes in one statement,
// so a writer that was held up cannot replace a choice that is in use.
func WriteOnce(ctx context.Context, db *sinks.DB, class, name, body string) error {
	first := sinks.Sent{Name: "sent_rows", Columns: columns, Rows: [][]any{NewEntry(class, name, 1, body).values()}}
	data := map[string]any{"Columns": columns.Names(), "Class": class, "Name": name}
	return db.Exec(ctx, sql.Of("store the first entry", data).With(first))
}
