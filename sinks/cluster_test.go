package sinks_test

import (
	"fmt"
	"strconv"
	"testing"

	"github.com/headcount/headcount/aggregators"
	"github.com/headcount/headcount/internal/letters"
	"github.com/headcount/headcount/internal/metric"
	"github.com/headcount/headcount/internal/retry"
	"github.com/headcount/headcount/internal/servers/stack"
	"github.com/headcount/headcount/test/testrig"
	"github.com/headcount/headcount/test/testrig/inprocess"
)

func TestTwoShards(t *testing.T) {
	ports := []any{testrig.FreePort(t), testrig.FreePort(t)}
	const shard = "<shard><replica><host>127.0.0.1</host><port>%d</port></replica></shard>"
	for _, port := range ports {
		server, err := stack.StartClickHouse(t.Context(), stack.ClickHouseOptions{
			NativePort: port.(int), Config: fmt.Sprintf("<remote_servers><two>"+shard+shard+"</two></remote_servers>", ports...),
		})
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = server.Close() })
	}
	dsn := fmt.Sprintf("clickhouse://127.0.0.1:%d,127.0.0.1:%d/sharded", ports...)
	s := inprocess.On(t, dsn, "clickhouse.cluster=two")
	s.Must(s.DB.MakeSchema3(t.Context()))
	s.Migrate().DefineDefaults()
	s.Expect("SELECT kind, metric_id FROM metrics WHERE metric = 'old'", "[[zset 7]]")
	half := inprocess.On(t, fmt.Sprintf("clickhouse://127.0.0.1:%d/sharded", ports[0]), "clickhouse.cluster=two")
	if err := half.DB.CheckSchema(t.Context()); !retry.Refused(err) {
		t.Errorf("naming one server of two: %v", err)
	}

	for _, def := range []metric.Definition{
		{Name: "views", Kind: "zset"}, {Name: "likes", Kind: "zset"}, {Name: "attendance", Kind: "bitmap"},
		{Name: "visitors", Kind: "hll", Precision: 14},
	} {
		w := aggregators.NewWindows(&def, 100, nil)
		for i := range 20 {
			s.Must(w.Add(&metric.Event{Position: int64(i), Day: feb1, Amount: 1, Key: []byte(strconv.Itoa(i)),
				Member: []byte(strconv.Itoa(64 * i))}))
		}
		s.Store(s.Stream(def.Name), w.Snapshot())
	}
	s.Must(s.DB.Repartition(t.Context(), s.Log))
	s.Expect("SELECT first_day, last_day FROM stored_days", "[[2024-02-01 2024-02-01]]")
	s.Expect("SELECT count() BETWEEN 1 AND 20 FROM sketches_local", "[[1]]")
	s.Expect("SELECT sum(pv), sum(uv) FROM uv_daily", "[[40 40]]")
	s.Expect("SELECT exact, approx FROM uv_error WHERE page = ''", "[[20 20]]")
	s.Expect("SELECT uv FROM uv_range("+february+", pages=[])", "[[20]]")
	s.Expect("SELECT key FROM top_n("+february+", metric='likes', n=2)", "[[9] [8]]")
	s.Expect("SELECT count() FROM attendance_month(site='', month='2024-02-01')", "[[20]]")
	s.Expect("SELECT count() FROM dead_letters", "[[0]]")
	s.RollUp(0)
	s.Expect("SELECT count(), sum(score) FROM daily_scores(metric='likes', quick=true) WHERE site = ''", "[[21 40]]")
	s.Expect("SELECT exact, approx FROM daily_error(metric='visitors', quick=false) WHERE key = ''", "[[20 20]]")
	likes := fmt.Sprintf("ids=[%d]", s.Stream("likes").Metric)
	s.Expect("SELECT count() FROM losses", "[[0]]")
	s.Expect("SELECT count() FROM loss_index("+likes+", from='2024-02-01', to='2024-02-29')", "[[0]]")
	rejected := letters.Letter{Source: 1, Topic: "events", Metrics: []uint64{s.Stream("likes").Metric}}
	s.Must(letters.Write(t.Context(), s.DB, &[]letters.Letter{rejected}))
	s.Expect("SELECT metric, events FROM rejection_index("+likes+")", "[[likes 1]]")

	// A large day comes from its rollup, which is changed by hand to show that.
	s.Exec(fmt.Sprintf(`INSERT INTO packs (metric_id, day, bucket, names) SELECT %d, '2024-03-01', number, range(100) FROM numbers(1024)
		SETTINGS distributed_foreground_insert = 1`, s.Stream("attendance").Metric))
	s.RollUp(0)
	const ofMarch = " WHERE day = '2024-03-01' SETTINGS distributed_foreground_insert = 1, parallel_distributed_insert_select = 0"
	s.Exec("INSERT INTO rollups SELECT * REPLACE (1000000 AS members, 1000000 AS mass) FROM rollups" + ofMarch)
	s.Exec("INSERT INTO rolled SELECT * REPLACE (1000000 AS mass) FROM rolled" + ofMarch)
	s.Expect("SELECT users FROM attendance_daily WHERE place = '' ORDER BY day", "[[20] [1000000]]")
	scoresRoundTrip(s)
	totalsByKeyAndInOrder(s)
	progressRoundTrip(s)
}
