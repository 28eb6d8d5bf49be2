package sinks

import (
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/headcount/headcount/internal/retry"
	"github.com/headcount/headcount/test/testrig"
)

// makeSchema3 runs the released migrations alone, and stores a metric as that release did.
func makeSchema3(t *testing.T, s *Store) {
	ctx := t.Context()
	must(t, s.eachSchema(ctx, "make schema 3", func(found *serverSchema) error {
		must(t, found.createDatabase(ctx))
		script := statements(render(found.sql, "start", nil))[0] + ";\n"
		for _, file := range migrations[:3] {
			script += render(found.sql, file, nil)
		}
		script += render(found.sql, "record the schema version", map[string]any{"Version": 3, "Layout": s.layout.String()})
		return execAll(ctx, found.node, script)
	}))
	must(t, s.conn.Exec(ctx, `INSERT INTO registry (kind, name, epoch, id, value) SELECT 'metric', 'old', 1, 7, '{"kind":"zset"}'`))
}

func TestManyWorkersMigrateAtOnce(t *testing.T) {
	migrateAtOnce(t, testrig.ClickHouse(t)).expect("SELECT count() FROM uv_daily", "[[0]]")

	dsn := testrig.ClickHouse(t)
	makeSchema3(t, open(t, dsn))
	migrateAtOnce(t, dsn).expect("SELECT kind, metric_id FROM metrics WHERE metric = 'old'", "[[zset 7]]")
}

func migrateAtOnce(t *testing.T, dsn string) *rig {
	var workers sync.WaitGroup
	for range 8 {
		s := open(t, dsn)
		workers.Go(func() {
			if err := retry.Within(t.Context(), 2*time.Minute, s.Migrate); err != nil {
				t.Error(err)
			}
		})
	}
	workers.Wait()
	must(t, open(t, dsn).CheckSchema(t.Context()))
	return newRig(t, dsn)
}

func TestSchemaVersions(t *testing.T) {
	refused := func(err error, want string) {
		t.Helper()
		if !retry.Refused(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want a refusal with %q", err, want)
		}
	}
	dsn, ctx := testrig.ClickHouse(t), t.Context()
	refused(open(t, dsn).CheckSchema(ctx), "headcount migrate")

	r := newRig(t, dsn)
	must(t, r.Migrate(ctx))
	// As if a worker died before its last step.
	testrig.Exec(t, dsn, "TRUNCATE TABLE schema_versions")
	refused(r.CheckSchema(ctx), "headcount migrate")
	must(t, r.Migrate(ctx))
	must(t, r.CheckSchema(ctx))
	r.expect("SELECT count() FROM metrics", "[[7]]")

	clustered := open(t, dsn)
	clustered.layout.cluster = "other"
	refused(clustered.CheckSchema(ctx), "no clickhouse.cluster")
	refused(clustered.Migrate(ctx), "no clickhouse.cluster")

	testrig.Exec(t, dsn, "INSERT INTO schema_versions (version) SELECT 999")
	refused(r.CheckSchema(ctx), "upgrade headcount")
	refused(r.Migrate(ctx), "upgrade headcount")
}

// With any change to the views, raise viewsVersion or add a migration. Then put the new digest here.
func TestViewsVersionFollowsTheViews(t *testing.T) {
	digests := map[[2]int]uint64{{12, 4}: 11383490691158185111}
	l := layout{database: "headcount"}
	views := &serverSchema{layout: l, sql: l.templates(l.name)}
	if got := idOf(strings.Fields(views.viewScript())...); got != digests[[2]int{len(migrations), viewsVersion}] {
		t.Errorf("the views of schema version %d and viewsVersion %d have the digest %d", len(migrations), viewsVersion, got)
	}
}

// A released database has run these files as they were.
func TestReleasedMigrationsAreUnchanged(t *testing.T) {
	for version, digest := range map[int]uint64{3: 545985928532807790, 9: 15957798329100855616} {
		var texts []string
		for _, file := range migrations[:version] {
			texts = append(texts, readFile(file))
		}
		if got := idOf(texts...); got != digest {
			t.Errorf("the first %d migrations have the digest %d; change the schema with a new file", version, got)
		}
	}
}
