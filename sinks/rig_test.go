package sinks

import (
	"context"
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/headcount/headcount/aggregators"
	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/test/testrig"
)

func TestMain(m *testing.M) { testrig.Main(m) }

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t testing.TB, dsn string) *Store {
	t.Helper()
	s, err := Open(config.ClickHouse{DSN: config.Secret(dsn), Timeout: time.Minute})
	must(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

// rig is a migrated database with the default metrics' names registered.
type rig struct {
	*Store
	t       *testing.T
	dsn     string
	streams map[string]Stream
}

func newRig(t *testing.T, dsn string) *rig {
	t.Helper()
	return rigOn(t, open(t, dsn), dsn)
}

func rigOn(t *testing.T, s *Store, dsn string) *rig {
	t.Helper()
	r := &rig{s, t, dsn, map[string]Stream{}}
	must(t, r.Migrate(t.Context()))
	for name, kind := range map[string]string{"views": "zset", "likes": "zset", "visitors": "hll", "attendance": "bitmap",
		"followers": "set", "online": "set", "comments": "list"} {
		must(t, r.Define(t.Context(), r.registry(), name, `{"kind":"`+kind+`"}`))
		r.streams[name] = Stream{Metric: r.registry().Metrics[name].ID, Source: 1}
	}
	return r
}

func (r *rig) registry() *Registry {
	r.t.Helper()
	registry, err := r.Registry(context.Background())
	must(r.t, err)
	return registry
}

func (r *rig) write(stream Stream, shape aggregators.Shape, rows ...*aggregators.Row) {
	r.t.Helper()
	change := Change{Stream: stream}
	for i, row := range rows {
		change.Rows = append(change.Rows, aggregators.Rows{Shape: shape, Day: row.Day, All: slices.Values(rows[i : i+1])})
	}
	must(r.t, r.WriteRows(r.t.Context(), []Change{change}))
}

func (r *rig) ask(sql string) string {
	r.t.Helper()
	return fmt.Sprint(testrig.Query(r.t, r.dsn, sql))
}

func (r *rig) expect(sql, want string) {
	r.t.Helper()
	if got := r.ask(sql); got != want {
		r.t.Errorf("%s\n got %s\nwant %s", sql, got, want)
	}
}

func (r *rig) rollUp() {
	r.t.Helper()
	_, err := r.Rollup(r.t.Context(), RollupOptions{To: math.MaxUint16, Top: 3})
	must(r.t, err)
}
