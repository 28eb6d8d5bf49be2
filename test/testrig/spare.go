package testrig

import (
	"fmt"
	"path"
	"strings"
	"testing"
	"time"
)

// Making the tables and views costs ClickHouse more than most tests do. So a test that passes, and has left them as they were,
// hands its database on with no rows.
var spareDatabases = make(chan string, 1000) // more than there are tests

// MigratedClickHouse returns the DSN of an empty database that has the schema. If there is none to spare, it calls migrate.
// A test that stops merges, or looks at past mutations, needs a database of its own.
func MigratedClickHouse(t testing.TB, migrate func(dsn string)) (dsn string) {
	t.Helper()
	select {
	case dsn = <-spareDatabases:
	default:
		dsn = server(t).DSN(newDatabaseName())
		migrate(dsn)
	}
	made := schemaDigest(t, dsn)
	t.Cleanup(func() {
		if t.Failed() || schemaDigest(t, dsn) != made {
			Exec(t, dsn, "DROP DATABASE IF EXISTS "+path.Base(dsn)+" SYNC")
			return
		}
		Empty(t, dsn)
		spareDatabases <- dsn
	})
	return dsn
}

// versionTables say what the schema is, so they keep their rows.
const versionTables = "('schema_versions', 'view_versions')"

// schemaDigest leaves out the views' long texts, as a view that is replaced gets another uuid.
func schemaDigest(t testing.TB, dsn string) string {
	return Query(t, dsn, fmt.Sprintf(`SELECT sum(hash) FROM (
		SELECT cityHash64(uuid, name) AS hash FROM system.tables WHERE database = '%[2]s'
		UNION ALL
		SELECT cityHash64(create_table_query, if(name IN %[1]s, ifNull(total_rows, 0), 0))
		FROM system.tables WHERE database = '%[2]s' AND engine != 'View')`, versionTables, path.Base(dsn)))[0][0]
}

// Empty deletes the rows of a database that MigratedClickHouse returned.
func Empty(t testing.TB, dsn string) {
	// The server goes on with the statements of a process that was killed.
	database := path.Base(dsn)
	outside := strings.TrimSuffix(dsn, database) + "default"
	const running = "SELECT count() FROM system.processes WHERE current_database = ? OR query LIKE ? AND query_id != queryID()"
	for Query(t, outside, running, database, "%`"+database+"`.%")[0][0] != "0" {
		time.Sleep(50 * time.Millisecond)
	}
	const filled = "SELECT DISTINCT table FROM system.parts WHERE database = currentDatabase() AND active AND table NOT IN " + versionTables
	for _, table := range Query(t, dsn, filled) {
		Exec(t, dsn, "TRUNCATE TABLE "+table[0])
	}
}
