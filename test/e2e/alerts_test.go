package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"go.yaml.in/yaml/v3"

	"github.com/headcount/headcount/test/testrig"
	"github.com/headcount/headcount/test/testrig/apache"
)

const alertRules, alertCases = "deploy/prometheus/alerts.yml", "deploy/prometheus/tests/cases.yml"

// testRules runs some cases against some rules.
func testRules(t *testing.T, rules []byte, cases string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), testrig.Need(t, "promtool"), "test", "rules", "cases.yml")
	cmd.Dir = filepath.Join(t.TempDir(), "tests")
	noError(t, os.Mkdir(cmd.Dir, 0o700))
	noError(t, os.WriteFile(filepath.Join(cmd.Dir, "../alerts.yml"), rules, 0o600))
	noError(t, os.WriteFile(filepath.Join(cmd.Dir, "cases.yml"), []byte(cases), 0o600))
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("promtool: %v\n%s", err, out)
	}
}

func TestEachAlertFires(t *testing.T) {
	t.Parallel()
	rules := read(t, alertRules)
	for _, alert := range regexp.MustCompile(`alert: (\w+)`).FindAllStringSubmatch(rules, -1) {
		contains(t, read(t, alertCases), `alertname="`+alert[1]+`"`)
		contains(t, read(t, "docs/monitoring.md"), "| `"+alert[1]+"` |")
	}
	testRules(t, []byte(rules), read(t, alertCases))
}

func TestLongEachAlertOfTheChartFires(t *testing.T) {
	testrig.Long(t)
	t.Parallel()
	rule := renderChart(t, "monitoring: {enabled: true}").find("PrometheusRule", "headcount")
	rules, err := yaml.Marshal(rule["spec"])
	noError(t, err)
	contains(t, string(rules), `absent(headcount_flush_age_seconds{namespace="web",job="headcount"})`)
	testRules(t, rules, read(t, alertCases))
}

// sampleOf returns the value of one series, or -1.
func sampleOf(scrape, series string) (value int64) {
	_, rest, _ := strings.Cut(scrape, "\n"+series+" ")
	var number float64
	if _, err := fmt.Sscan(rest, &number); err != nil {
		return -1
	}
	return int64(number)
}

func awaitSample(t *testing.T, url, series string, want int64) (scrape string) {
	t.Helper()
	eventually(t, fmt.Sprint(series, " to be ", want), func() bool {
		time.Sleep(100 * time.Millisecond) // a scrape may ask ClickHouse
		_, scrape = get(url + "/metrics")
		return sampleOf(scrape, series) == want
	})
	return scrape
}

func TestTheAlertsSeriesAreServed(t *testing.T) {
	t.Parallel()
	const written, rolled = "headcount_daily_write_timestamp_seconds", "headcount_rollup_timestamp_seconds"
	events := func(metric, outcome string) string {
		return fmt.Sprintf("headcount_metric_events_total{metric=%q,outcome=%q}", metric, outcome)
	}
	s := newSite(t, 2)
	s.set("flush.interval", "100ms")
	s.like(5)
	s.drain()
	url := s.work()

	// What an earlier process counted is not in this one's series, and a set is not rolled up.
	s.send(`{"type":"online","user":1}`, `{"type":"online","user":2}`, `{"type":"online"}`)
	awaitSample(t, url, events("online", "counted"), 2)
	scrape := awaitSample(t, url, events("online", "rejected"), 1)
	for series, want := range map[string]int64{events("likes", "counted"): 0, events("likes", "rejected"): 0, written: 0, rolled: -1} {
		if got := sampleOf(scrape, series); got != want {
			t.Errorf("%s is %d, want %d", series, got, want)
		}
	}

	began := time.Now().Unix()
	s.like(3)
	s.send(`{"type":"page_view","page":"/","user":1,"ts":"2024-03-07"}`)
	awaitSample(t, url, events("likes", "counted"), 3)
	awaitSample(t, url, events("visitors", "counted"), 1)
	s.run("rollup")
	awaitPage(t, url+"/metrics", rolled)
	awaitPage(t, url+"/metrics", "headcount_expiring_records{")
	awaitSample(t, url, `headcount_problems{kind="loss"}`, 0)
	scrape = awaitPage(t, url+"/metrics", "headcount_hll_alarms{")
	if times := []int64{began - 1, sampleOf(scrape, written), sampleOf(scrape, rolled), time.Now().Unix()}; !slices.IsSorted(times) {
		t.Errorf("want the start, the write, the rollup and now in order, got %v", times)
	}
	for _, series := range regexp.MustCompile(`headcount_\w+`).FindAllString(read(t, alertRules), -1) {
		contains(t, scrape, "\n"+series)
	}
	for _, series := range seriesType.FindAllStringSubmatch(scrape, -1) {
		name, _, _ := strings.Cut(strings.TrimPrefix(series[1], "headcount_"), " ")
		if !strings.HasPrefix(name, "hll_") {
			contains(t, read(t, "docs/monitoring.md"), "`"+name)
		}
	}
}

func TestLagAndExpiryWhileNothingIsStored(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	var untold atomic.Bool
	s.kafka.ControlKey(int16(kmsg.DescribeConfigs), func(req kmsg.Request) (kmsg.Response, error, bool) {
		s.kafka.KeepControl()
		asked := req.(*kmsg.DescribeConfigsRequest).Resources[0]
		res := req.ResponseKind().(*kmsg.DescribeConfigsResponse)
		res.Resources = []kmsg.DescribeConfigsResponseResource{{ErrorCode: kerr.TopicAuthorizationFailed.Code}}
		return res, nil, untold.Load() && slices.Contains(asked.ConfigNames, "retention.ms")
	})
	url, worker := s.checkExpiry(s.kafka.Brokers)

	untold.Store(true)
	awaitSample(t, url, expiringSeries("trimmed"), 10)
	awaitSample(t, url, expiringSeries("aged"), 0)
	worker.await("cannot tell when a topic's records expire")
}

func TestLongExpiryOnApacheKafka(t *testing.T) {
	testrig.Long(t)
	t.Parallel()
	s, brokers := newSite(t, 1), apache.Start(t, 1).Brokers
	s.set("kafka.brokers", brokers[0])
	s.checkExpiry(brokers)
}

func expiringSeries(topic string) string {
	return fmt.Sprintf(`headcount_expiring_records{partition="0",topic=%q}`, topic)
}

// checkExpiry leaves a worker that can store nothing behind on topics with each sort of retention.
func (s *site) checkExpiry(brokers []string) (url string, worker *process) {
	t := s.t
	const tenHours, none = "36000000", "-1"
	topics := []struct {
		name, millis, bytes string
		old                 int   // of the 30 unread records, those from six hours ago
		trimmed             bool  // Kafka has deleted the first 10 records of the 20 that were read
		expiring            int64 // what the series must then show
	}{
		{"young", tenHours, "1000000000", 0, false, 0},
		{"aged", tenHours, none, 7, false, 7},
		{"ancient", tenHours, none, 30, false, 30},
		{"endless", none, none, 30, false, 0},
		{"trimmed", tenHours, none, 0, true, 0},
		{"full", none, "1000000000", 0, true, 10},
	}
	client, err := kgo.NewClient(kgo.SeedBrokers(brokers...), kgo.MetadataMinAge(10*time.Millisecond))
	noError(t, err)
	defer client.Close()
	admin := kadm.NewClient(client)
	produce := func(topic string, n int, age time.Duration) {
		var records []*kgo.Record
		for range n {
			records = append(records, &kgo.Record{Topic: topic, Value: []byte(`{"type":"other"}`), Timestamp: time.Now().Add(-age)})
		}
		noError(t, client.ProduceSync(t.Context(), records...).FirstErr())
	}
	var names []string
	for _, topic := range topics {
		limits := map[string]*string{"retention.ms": &topic.millis, "retention.bytes": &topic.bytes}
		_, err := admin.CreateTopic(t.Context(), 1, 1, limits, topic.name)
		noError(t, err)
		produce(topic.name, 20, 7*time.Hour)
		names = append(names, topic.name)
	}
	s.set("kafka.topics", strings.Join(names, ","))
	url = s.serve()
	worker = s.start("run", "--flush.interval=100ms")
	awaitSample(t, url, "headcount_records_read_total", int64(20*len(topics)))

	// The flush fails, so the counters stop. Each takes one more fetch at most, so only a look at the logs finds their ends.
	testrig.Exec(t, s.dsn, "RENAME TABLE tickets TO away")
	worker.await("waiting to try again")
	for _, topic := range topics {
		produce(topic.name, topic.old, 6*time.Hour)
		produce(topic.name, 30-topic.old, 0)
		if topic.trimmed {
			var start kadm.Offsets
			start.AddOffset(topic.name, 0, 10, -1)
			_, err := admin.DeleteRecords(t.Context(), start)
			noError(t, err)
		}
	}
	// The last topic first, so that each 0 is from a look that came after all the changes.
	for _, topic := range slices.Backward(topics) {
		awaitSample(t, url, expiringSeries(topic.name), topic.expiring)
		awaitSample(t, url, fmt.Sprintf(`headcount_lag_records{partition="0",topic=%q}`, topic.name), 30)
	}
	return url, worker
}
