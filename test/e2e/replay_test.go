package e2e

import (
	"fmt"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headcount/headcount/test/testrig"
	"github.com/headcount/headcount/test/testrig/recount"
)

func (s *site) admin() *kadm.Client {
	client, err := kgo.NewClient(kgo.SeedBrokers(s.kafka.Brokers...), kgo.MetadataMinAge(10e6))
	if err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(client.Close)
	return kadm.NewClient(client)
}

func TestReplaysChangeNoFigure(t *testing.T) {
	t.Parallel()
	s, want, events := newSite(t, 4), recount.New(), recount.NewEvents(1, 5, 30_000, 200)
	for round, stop := range []func(*process){(*process).stop, (*process).kill, (*process).stop} {
		before := s.cell("SELECT count() FROM scores")
		s.produce(events.Take(60_000, want))
		p := s.start("run", "--flush.interval=10ms", fmt.Sprint("--kafka.group=g", round))
		eventually(t, "a flush to begin", func() bool { return s.cell("SELECT count() FROM scores") != before })
		stop(p)
	}
	s.produce(events.Take(1000, want))
	s.drain()
	want.Check(t, s.dsn)
	lags, err := s.admin().Lag(t.Context(), "headcount")
	if lag := lags["headcount"].Lag; err != nil || len(lag["events"]) != 4 || lag.Total() != 0 {
		t.Errorf("lag tools see %v, %v; want 0 on 4 partitions", lag, err)
	}

	s.drain("--kafka.group=another")
	want.Check(t, s.dsn)

	testrig.Exec(t, s.dsn, "TRUNCATE TABLE checkpoints")
	out, err := s.command(drain...).CombinedOutput()
	if err != nil {
		t.Fatal(err, string(out))
	}
	contains(t, string(out), fmt.Sprintf("counted=%d ignored=%d rejected=%d", want.Counted, want.Ignored, want.Rejected))
	want.Check(t, s.dsn)
}

func TestSIGTERMFlushes(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	s.send(`{"type":"like","item":"a","ts":"2024-03-07"}`)
	fetched := s.watchFetches(1)
	p := s.start("run", "--flush.interval=1h")
	<-fetched
	s.want("SELECT count() FROM likes_daily", "0")
	p.stop()
	s.want("SELECT item, score FROM likes_daily", "a|1")
}

// The second half finds every day stored already, and the small budget makes windows come and go.
func TestLongBackfillOverThousandsOfDays(t *testing.T) {
	testrig.Long(t)
	t.Parallel()
	s, want, events := newSite(t, 4), recount.New(), recount.NewEvents(2, 4000, 5000, 50)
	for _, limit := range []string{"1GiB", "32MiB"} {
		s.produce(events.Take(50_000, want))
		s.drain("--memory.limit", limit)
	}
	want.Check(t, s.dsn)
}

func TestOwnMetrics(t *testing.T) {
	t.Parallel()
	s := newSite(t, 2)
	s.configure(`
fields: {country: geo.country}
metrics:
  by_country: {kind: hll, types: [page_view], key: country, member: user, audit_sample: 1}
  searches: {kind: zset, types: [search], key: query}
  buyers: {kind: bitmap, types: [order], key: shop, member: user}
`)
	s.send(
		`{"type":"page_view","ts":"2024-03-07","user":1,"page":"/","geo":{"country":"CZ"}}`,
		`{"type":"page_view","ts":"2024-03-08","user":2,"page":"/","geo":{"country":"CZ"}}`,
		`{"type":"page_view","ts":"2024-03-08","user":3,"page":"/"}`,
		`{"type":"search","ts":"2024-03-07","query":"it's \\ ?"}`,
		`{"type":"order","ts":"2024-03-07","user":"ann","shop":"s"}`)
	s.drain()
	const days = "site = '', from = '2024-03-07', to = '2024-03-08'"
	s.want("SELECT day, uniques FROM metric_uniques(metric = 'by_country') WHERE key = 'CZ'", "2024-03-07|1", "2024-03-08|1")
	s.want("SELECT uniques FROM metric_uniques_range(metric = 'by_country', "+days+", keys = ['CZ'])", "2")
	s.want("SELECT count(), sum(exact) FROM metric_error(metric = 'by_country')", "4|4")
	s.want("SELECT key, score FROM top_n(metric = 'searches', "+days+", n = 5)", `it's \ ?|1`)
	s.want("SELECT key, score FROM metric_scores(metric = 'searches')", `it's \ ?|1`, "|1")
	s.want("SELECT key, members FROM metric_members(metric = 'buyers')", "s|1", "|1")
	s.want("SELECT member, first_day FROM metric_month(metric = 'buyers', site = '', key = 's', month = '2024-03-01')", "ann|7")
	s.want("SELECT sum(pv) FROM uv_daily WHERE page = ''", "3")
	s.want("SELECT reason FROM dead_letters", "only for by_country: country (geo.country) is missing or empty")
}

func TestLongDayLargerThanTheBudgetIsCountedThroughRestarts(t *testing.T) {
	testrig.Long(t)
	t.Parallel()
	s, likes := newSite(t, 1), make([]string, 100_000)
	for i := range likes {
		likes[i] = fmt.Sprintf(`{"type":"like","ts":"2024-03-07","item":"%0250d"}`, i)
	}
	for _, batch := range [][]string{likes[:60_000], likes[:1], likes[60_000:], likes[:1]} {
		s.send(batch...)
		s.run("run", "--drain", "--memory.limit=32MiB")
	}
	s.want("SELECT count(), sum(score), max(score) FROM likes_daily", "100000|100002|3")
}
