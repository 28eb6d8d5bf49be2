package e2e

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/ClickHouse/clickhouse-go/v2"

	"github.com/headcount/headcount/test/testrig"
)

func TestAMissingTableIsNeverUpToDate(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	s.like(3)
	s.drain()
	s.post("DROP TABLE scores SYNC", nil)
	for _, command := range [][]string{{"migrate"}, drain, {"rollup"}, {"status"}} {
		s.refused(command, "lost tables: scores", "migrate --force")
	}
	s.post("DROP TABLE schema_versions SYNC", nil)
	s.refused([]string{"migrate"}, "lost tables: scores")
	contains(t, s.run("migrate", "--force"), "Made again, empty: scores", "metric rebuild")
	s.run("metric", "rebuild", "likes")
	s.drain()
	s.want(totalLikes, "3")
}

func TestLongRunsWithAwkwardDatabaseNames(t *testing.T) {
	testrig.Long(t)
	t.Parallel()
	for _, name := range []string{"c", "e", "r", "m", "d", "a-b.c"} {
		s := bareSite(t, 1)
		s.dsn = s.beside(name)
		s.set("clickhouse.dsn", s.dsn)
		s.send(`{"type":"page_view","ts":"2024-03-01","page":"/","user":1}`, "junk")
		s.drain()
		s.run("rollup")
		s.want("SELECT (SELECT count() FROM gaps), (SELECT count() FROM progress), (SELECT count() FROM rollup_days), "+
			"(SELECT count() FROM rollup_top), (SELECT count() FROM rollup_uv), (SELECT count() FROM rollup_accuracy)", "0|7|2|1|2|1")
		contains(t, s.run("dead-letters"), "junk")
	}
}

// These are how the release of schema version 3 reads the registry before a checkpoint or a rollup, and how it closes a day.
func TestTheMigrationFencesSchema3Out(t *testing.T) {
	t.Parallel()
	upgraded, fresh := fixture{t, releasesDir + "/schema3"}.site(), bareSite(t, 1)
	const read = "SELECT kind, name, epoch, id, value FROM registry ORDER BY epoch, id"
	testrig.Exec(t, upgraded.dsn, read)
	for _, s := range []*site{upgraded, fresh} {
		s.run("migrate")
		options, err := clickhouse.ParseDSN(s.dsn)
		noError(t, err)
		conn, err := clickhouse.Open(options)
		noError(t, err)
		defer conn.Close()
		for _, statement := range []string{read,
			"INSERT INTO registry (kind, name, epoch, id, value) SELECT 'retention', 'closed', 30000, 1, ''"} {
			if err := conn.Exec(t.Context(), statement); err == nil || !strings.Contains(err.Error(), "value") {
				t.Errorf("%s: %v", statement, err)
			}
		}
	}
}

func TestAWorkerStopsAtANewerSchema(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	s.like(1)
	worker := s.start("run", "--flush.interval=50ms")
	worker.await("assigned")
	s.awaitCell("SELECT max(position) FROM checkpoints", "1")
	s.post("INSERT INTO schema_versions (version) VALUES (999)", nil)
	s.like(1)
	worker.await("upgrade headcount")
	s.want("SELECT max(position) FROM checkpoints", "1")
}

// rewriteBody returns the request's body as it came.
func rewriteBody(r *http.Request, changes *strings.Replacer) string {
	body, _ := io.ReadAll(r.Body)
	changed := changes.Replace(string(body))
	r.Body, r.ContentLength, r.TransferEncoding = io.NopCloser(strings.NewReader(changed)), int64(len(changed)), nil
	return string(body)
}

func TestAServerThatIsTooOldIsRefused(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	s.relay(func(r *http.Request) { rewriteBody(r, strings.NewReplacer(" version(),", " '24.7.6.8',")) })
	for _, command := range [][]string{drain, {"run", "--no-migrate"}, {"migrate"}, {"rollup"}, {"status"}, {"query", "uv"}} {
		s.refused(command, "is version 24.7; headcount needs 24.8 or later")
	}
}
