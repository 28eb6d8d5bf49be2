package erasure

import (
	"context"
	"slices"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/headcount/headcount/internal/registry"
	"github.com/headcount/headcount/sinks"
)

// Untidy tells of the stored names of one sort that a later reader spells otherwise.
type Untidy struct {
	// Count is exact up to 65,536. On a cluster it is that of the server that has the most.
	Count uint64
	// Irregular says that some are no UUIDs in capitals.
	Irregular bool
}

// CountUntidy looks wherever a sweep would find a name of some revisions. It is for an update, and reads no name out.
func CountUntidy(ctx context.Context, db *sinks.DB, revisions []uint64) (map[registry.Names]Untidy, error) {
	patient, err := db.Patient()
	if err != nil {
		return nil, err
	}
	defer patient.Close()
	var searches []search
	for _, table := range slices.Concat(stateTables, derivedTables) {
		// With hints of nothing, the members that are stored as numbers or as UUIDs are passed over. Those are tidy.
		searches = append(searches, search{Table: table, AllDays: true, Hint: true, Untidy: revisions})
	}
	all := map[registry.Names]Untidy{}
	return all, patient.QueryEverywhere(ctx, sql.Of("count untidy names", searches).With(hints(nil)...), func(rows driver.Rows) error {
		var sort string
		var found Untidy
		err := rows.Scan(&sort, &found.Count, &found.Irregular)
		known := all[registry.Names(sort)]
		all[registry.Names(sort)] = Untidy{max(known.Count, found.Count), known.Irregular || found.Irregular}
		return err
	})
}
