package e2e

import (
	"fmt"
	"testing"

	"github.com/headcount/headcount/test/testrig"
)

// Making the tables and views costs ClickHouse more than most tests do. So a test that passes, and has left them as they were,
// hands its database on with no rows.
var spareDatabases = make(chan string, 1000) // more than there are tests

// migratedDatabase returns the DSN of an empty database that has the schema.
func migratedDatabase(t *testing.T) string {
	s := &site{t: t}
	select {
	case s.dsn = <-spareDatabases:
	default:
		s.dsn = testrig.LastingClickHouse(t)
		s.run("migrate", "--clickhouse.dsn", s.dsn)
	}
	made := s.schemaDigest()
	t.Cleanup(func() {
		if t.Failed() || s.schemaDigest() != made {
			testrig.Exec(t, s.dsn, "DROP DATABASE IF EXISTS "+s.database()+" SYNC")
			return
		}
		s.empty()
		spareDatabases <- s.dsn
	})
	return s.dsn
}

// versionTables say what the schema is, so they keep their rows.
const versionTables = "('schema_versions', 'view_versions')"

// schemaDigest leaves out the views' long texts, as a view that is replaced gets another uuid.
func (s *site) schemaDigest() string {
	return s.cell(fmt.Sprintf(`SELECT sum(hash) FROM (
		SELECT cityHash64(uuid, name) AS hash FROM system.tables WHERE database = '%[2]s'
		UNION ALL
		SELECT cityHash64(create_table_query, if(name IN %[1]s, ifNull(total_rows, 0), 0))
		FROM system.tables WHERE database = '%[2]s' AND engine != 'View')`, versionTables, s.database()))
}

func (s *site) empty() {
	// The server goes on with the statements of a process that was killed.
	server := s.beside("default")
	running := "SELECT count() FROM system.processes WHERE current_database = ? OR query LIKE ? AND query_id != queryID()"
	eventually(s.t, "the test's last statement", func() bool {
		return testrig.Query(s.t, server, running, s.database(), "%`"+s.database()+"`.%")[0][0] == "0"
	})
	filled := "SELECT DISTINCT table FROM system.parts WHERE database = currentDatabase() AND active AND table NOT IN " + versionTables
	for _, table := range testrig.Query(s.t, s.dsn, filled) {
		testrig.Exec(s.t, s.dsn, "TRUNCATE TABLE "+table[0])
	}
}
