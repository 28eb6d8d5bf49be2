package registry

import (
	"context"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/headcount/headcount/sinks"
)

// Stamp tells states of the registry apart. Each number is the sum of some current entries' ids.
type Stamp struct {
	// Version differs between any two states, unless they differ only in bookkeeping.
	Version uint64
	// Barrier is Version without the erasures and updates. Records that came before one of those may be checkpointed by a writer
	// that has not heard of it. No other change allows that.
	Barrier uint64
}

// ReadStamp returns the stamp of what Read would, and fails as that does. It reads no entry's body, so every flush can afford it.
func ReadStamp(ctx context.Context, db *sinks.DB) (s Stamp, _ error) {
	if err := db.CheckVersion(ctx); err != nil {
		return s, err
	}
	classes := map[string]any{"Bookkeeping": Bookkeeping, "ErasuresAndUpdates": erasuresAndUpdates}
	err := db.Query(ctx, sql.Of("read the stamp", classes), func(rows driver.Rows) error { return rows.Scan(&s.Version, &s.Barrier) })
	return s, err
}
