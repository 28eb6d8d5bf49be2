package dryrun

import (
	"fmt"
	"log/slog"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/headcount/headcount/internal/worker"
	"github.com/headcount/headcount/test/testrig"
)

// untidyStream has batches, repeats, bad records, and more keys on a day than a window may take.
func untidyStream(seed uint64, records int) (lines []string) {
	n := rand.New(rand.NewPCG(seed, 0)).IntN
	event := func() string {
		key := []string{fmt.Sprint(n(40)), fmt.Sprint(n(40)), fmt.Sprint(n(8)), "null", "[]"}[n(3)+n(2)*n(3)]
		kind := []string{"like", "unlike", "page_view", "page_view", "check_in", "follow", "other"}[n(7)]
		return fmt.Sprintf(`{"type":%q,"n":%d,"ts":"2024-03-0%d","user":%d,"item":%s,"page":%[5]s,"target":%[5]s}`,
			kind, n(4*records), 1+n(3), n(50), key)
	}
	for range records {
		line := event()
		switch roll := n(20); {
		case roll < 4:
			line = "[" + line + strings.Repeat(","+event(), n(3)) + "," + event() + "]"
		case roll < 5:
			line = line[:1+n(len(line)-1)]
		case roll < 6:
			line = strings.Replace(line, "2024-03-0", "the day ", 1)
		case roll < 8 && len(lines) > 0:
			line = lines[n(len(lines))]
		}
		lines = append(lines, line)
	}
	return lines
}

func TestCheckReportsWhatTheWorkerDoes(t *testing.T) {
	lines, dsn, brokers := untidyStream(1, 3000), testrig.ClickHouse(t), testrig.Kafka(t, 1).Brokers
	run := check(t, settings{"kafka.brokers": brokers, "clickhouse.dsn": dsn, "dedupe.id": "n", "limits.window_keys": 20}, lines...)

	var values [][]byte
	for _, line := range lines {
		values = append(values, []byte(line))
	}
	testrig.Produce(t, brokers, "events", values)
	servers, err := worker.Connect(run.cfg)
	must(t, err)
	defer servers.Close()
	w := worker.New(run.cfg, slog.New(slog.DiscardHandler), servers, worker.Options{Drain: true})
	must(t, w.Run(t.Context()))

	total := w.Monitor.Total()
	equal(t, []int{run.Counted, run.Ignored, run.Rejected, run.Repeats},
		[]int{int(total.Counted), int(total.Ignored), int(total.Rejected), repeatsOf(t, w)})

	reasons, namesMetrics := map[string]int{}, regexp.MustCompile(`^only for [^:]+: `)
	for _, row := range testrig.Query(t, dsn, "SELECT reason FROM dead_letters") {
		reasons[quoted.ReplaceAllString(namesMetrics.ReplaceAllString(row[0], ""), "$1$2")]++
	}
	equal(t, run.ByReason(), reasons)

	byMetric := map[string]int{}
	for _, row := range testrig.Query(t, dsn, "SELECT metric, sum(counted) AS n FROM progress GROUP BY metric HAVING n > 0") {
		byMetric[row[0]], _ = strconv.Atoi(row[1])
	}
	equal(t, run.ByMetric(), byMetric)

	t.Logf("%+v, with %d repeats, and the reasons %v", total, run.Repeats, reasons)
	if min(run.Repeats, run.Counted, run.Ignored-run.Repeats) < 100 || len(reasons) < 4 {
		t.Error("the stream is too tidy to show much")
	}
}

func repeatsOf(t *testing.T, w *worker.Worker) (repeats int) {
	families, err := w.Monitor.Metrics.Gather()
	must(t, err)
	for _, family := range families {
		if family.GetName() == "headcount_repeats_total" {
			repeats = int(family.Metric[0].GetCounter().GetValue())
		}
	}
	return repeats
}
