package sinks

import (
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/headcount/headcount/aggregators"
	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/internal/metric"
	"github.com/headcount/headcount/internal/retry"
	"github.com/headcount/headcount/internal/servers/stack"
	"github.com/headcount/headcount/test/testrig"
)

func TestTwoShards(t *testing.T) {
	ports := []any{testrig.FreePort(t), testrig.FreePort(t)}
	const shard = "<shard><replica><host>127.0.0.1</host><port>%d</port></replica></shard>"
	for _, port := range ports {
		server, err := stack.StartClickHouse(t.Context(), stack.ClickHouseOptions{
			NativePort: port.(int), Config: fmt.Sprintf("<remote_servers><two>"+shard+shard+"</two></remote_servers>", ports...),
		})
		must(t, err)
		t.Cleanup(func() { _ = server.Close() })
	}
	connect := func(dsn string) *Store {
		s, err := Open(config.ClickHouse{DSN: config.Secret(dsn), Cluster: "two", Timeout: time.Minute})
		must(t, err)
		t.Cleanup(func() { _ = s.Close() })
		return s
	}
	dsn := fmt.Sprintf("clickhouse://127.0.0.1:%d,127.0.0.1:%d/sharded", ports...)
	makeSchema3(t, connect(dsn))
	r := rigOn(t, connect(dsn), dsn)
	r.expect("SELECT kind, metric_id FROM metrics WHERE metric = 'old'", "[[zset 7]]")
	if err := connect(fmt.Sprintf("clickhouse://127.0.0.1:%d/sharded", ports[0])).CheckSchema(t.Context()); !retry.Refused(err) {
		t.Errorf("naming one server of two: %v", err)
	}

	for _, def := range []metric.Definition{
		{Name: "views", Kind: "zset"}, {Name: "likes", Kind: "zset"}, {Name: "attendance", Kind: "bitmap"},
		{Name: "visitors", Kind: "hll", Precision: 14},
	} {
		w := aggregators.NewWindows(&def, 100, nil)
		for i := range 20 {
			must(t, w.Add(&metric.Event{Position: int64(i), Day: feb1, Amount: 1, Key: []byte(strconv.Itoa(i)),
				Member: []byte(strconv.Itoa(64 * i))}))
		}
		must(t, r.WriteRows(t.Context(), []Change{{r.streams[def.Name], w.Snapshot()}}))
	}
	r.expect("SELECT count() BETWEEN 1 AND 20 FROM sketches_local", "[[1]]")
	r.expect("SELECT sum(pv), sum(uv) FROM uv_daily", "[[40 40]]")
	r.expect("SELECT exact, approx FROM uv_error WHERE page = ''", "[[20 20]]")
	r.expect("SELECT uv FROM uv_range("+february+", pages=[])", "[[20]]")
	r.expect("SELECT key FROM top_n("+february+", metric='likes', n=2)", "[[9] [8]]")
	r.expect("SELECT count() FROM attendance_month(site='', month='2024-02-01')", "[[20]]")
	r.expect("SELECT count() FROM dead_letters", "[[0]]")
	r.rollUp()
	r.expect("SELECT count(), sum(score) FROM daily_scores(metric='likes', quick=true) WHERE site = ''", "[[21 40]]")
	r.expect("SELECT exact, approx FROM daily_error(metric='visitors', quick=false) WHERE key = ''", "[[20 20]]")
	likes := fmt.Sprintf("ids=[%d]", r.streams["likes"].Metric)
	r.expect("SELECT count() FROM losses", "[[0]]")
	r.expect("SELECT count() FROM loss_index("+likes+", from='2024-02-01', to='2024-02-29')", "[[0]]")
	rejected := DeadLetter{Source: 1, Topic: "events", Metrics: []uint64{r.streams["likes"].Metric}}
	must(t, r.WriteDeadLetters(t.Context(), []DeadLetter{rejected}))
	r.expect("SELECT metric, events FROM rejection_index("+likes+")", "[[likes 1]]")
	scoresRoundTrip(r)
	progressRoundTrip(r)
}
