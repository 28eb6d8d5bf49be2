package sinks

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"fmt"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
)

// bookkeeping is the class of the entries that decide no record's outcome, so that workers need not start over for them.
const bookkeeping = "bookkeeping"

// erasuresAndUpdates are the classes of the entries that those write.
var erasuresAndUpdates = []string{"erasures", "revision", "rules", "live", "failure"}

var registryColumns = columnList{"kind String", "name String", "epoch UInt64", "id UInt64", "body String", "schema_version UInt32"}

// entry is a row of the registry. Of those with one class and name, the highest version is current.
type entry struct {
	class, name   string // the columns kind and name
	version, id   uint64 // the columns epoch and id
	body          string
	schemaVersion uint32 // of the release that wrote it
}

// newEntry makes an id that covers the body, so two rival definitions never share rows.
func newEntry(class, name string, version uint64, body string) entry {
	return entry{class, name, version, idOf(class, name, fmt.Sprint(version), body), body, uint32(len(migrations))}
}

func (e entry) values() []any {
	return []any{e.class, e.name, e.version, e.id, e.body, e.schemaVersion}
}

func (e *entry) scan(rows driver.Rows) error {
	return rows.Scan(&e.class, &e.name, &e.version, &e.id, &e.body, &e.schemaVersion)
}

// entry returns the current one of a class and name, or the zero entry.
func (r *Registry) entry(class, name string) entry { return r.entries[[2]string{class, name}] }

// next makes the entry that follows the current one.
func (r *Registry) next(class, name, body string) entry {
	return newEntry(class, name, r.entry(class, name).version+1, body)
}

func (s *Store) register(ctx context.Context, seen *Registry, class, name, body string) error {
	return s.writeEntries(ctx, seen.next(class, name, body))
}

func (s *Store) writeEntries(ctx context.Context, entries ...entry) error {
	return insert(ctx, s, "registry", registryColumns.names(), entries, entry.values)
}

func idOf(parts ...string) uint64 {
	hash := sha256.New()
	for _, part := range parts {
		hash.Write(append([]byte(part), 0))
	}
	return binary.BigEndian.Uint64(hash.Sum(nil))
}

func asJSON(body any) string {
	text, err := json.Marshal(body)
	if err != nil {
		panic(err) // a body holds only text and whole numbers
	}
	return string(text)
}
