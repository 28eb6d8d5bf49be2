package sinks_test

import (
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/headcount/headcount/internal/retry"
	"github.com/headcount/headcount/test/testrig"
	"github.com/headcount/headcount/test/testrig/inprocess"
)

func TestMain(m *testing.M) { testrig.Main(m) }

func TestManyWorkersMigrateAtOnce(t *testing.T) {
	s := inprocess.On(t, testrig.ClickHouse(t))
	migrateAtOnce(s)
	s.Expect("SELECT count() FROM uv_daily", "[[0]]")

	s = inprocess.On(t, testrig.ClickHouse(t))
	s.Must(s.DB.MakeSchema3(t.Context()))
	migrateAtOnce(s)
	s.Expect("SELECT kind, metric_id FROM metrics WHERE metric = 'old'", "[[zset 7]]")
}

func migrateAtOnce(s *inprocess.Site) {
	var workers sync.WaitGroup
	for range 8 {
		db := inprocess.On(s.T, s.DSN).DB
		workers.Go(func() {
			if err := retry.Within(s.T.Context(), 2*time.Minute, db.Migrate); err != nil {
				s.T.Error(err)
			}
		})
	}
	workers.Wait()
	s.Must(s.DB.CheckSchema(s.T.Context()))
}

func TestSchemaVersions(t *testing.T) {
	refused := func(err error, want string) {
		t.Helper()
		if !retry.Refused(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want a refusal with %q", err, want)
		}
	}
	s, ctx := inprocess.On(t, testrig.ClickHouse(t)), t.Context()
	refused(s.DB.CheckSchema(ctx), "headcount migrate")

	s.Migrate().DefineDefaults()
	s.Migrate()
	// As if a worker died before its last step.
	s.Exec("TRUNCATE TABLE schema_versions")
	refused(s.DB.CheckSchema(ctx), "headcount migrate")
	s.Migrate()
	s.Must(s.DB.CheckSchema(ctx))
	s.Expect("SELECT count() FROM metrics", "[[7]]")

	clustered := inprocess.On(t, s.DSN, "clickhouse.cluster=other").DB
	refused(clustered.CheckSchema(ctx), "no clickhouse.cluster")
	refused(clustered.Migrate(ctx), "no clickhouse.cluster")

	s.Exec("INSERT INTO schema_versions (version) SELECT 999")
	refused(s.DB.CheckSchema(ctx), "upgrade headcount")
	refused(s.DB.Migrate(ctx), "upgrade headcount")
}

func TestViewsFollowTheProgram(t *testing.T) {
	s, ctx := inprocess.New(t), t.Context()
	s.Like(3)
	s.Drain()
	const otherView = "CREATE OR REPLACE VIEW likes_daily AS SELECT 99 AS score"

	s.Exec(otherView)
	s.Exec("DROP VIEW followers")
	s.Refused(s.With("clickhouse.migrate=false").TryDrain(), "lacks views: followers")
	s.Migrate()
	s.Expect(inprocess.TotalLikes, "[[3]]")
	s.Expect("SELECT count() FROM followers", "[[0]]")

	// As an older program would leave them.
	s.Exec("TRUNCATE TABLE view_versions")
	s.Refused(s.DB.CheckSchema(ctx), "views of an older headcount")

	// And a newer one.
	s.Exec("INSERT INTO view_versions VALUES (1000000, 1)")
	s.Exec(otherView)
	s.Migrate().Drain()
	s.Expect(inprocess.TotalLikes, "[[99]]")
}
