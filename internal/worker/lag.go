package worker

import (
	"strconv"
	"sync"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/headcount/headcount/ingest"
)

const unknownOffset = -1

var (
	partitionLabels = []string{"topic", "partition"}
	lagSeries       = prometheus.NewDesc("lag_records", "Offsets between the checkpoint and the end last seen.", partitionLabels, nil)
	expiringSeries  = prometheus.NewDesc("expiring_records",
		"Offsets past the checkpoint that have used up half of the topic's retention.", partitionLabels, nil)
)

// lags tells Prometheus how far the worker is behind in each of its partitions.
type lags struct {
	scraped signal // asks for a look at the logs, which the next scrape shows

	mu sync.Mutex
	of map[ingest.Partition]*lag
}

// lag is three offsets of a partition. Records before halfway have used up half of the topic's retention.
type lag struct{ checkpoint, halfway, end int64 }

func newLags() *lags { return &lags{scraped: newSignal(), of: map[ingest.Partition]*lag{}} }

// Describe is part of prometheus.Collector.
func (l *lags) Describe(out chan<- *prometheus.Desc) {
	out <- lagSeries
	out <- expiringSeries
}

// Collect is part of prometheus.Collector. It never waits for Kafka.
func (l *lags) Collect(out chan<- prometheus.Metric) {
	l.scraped.send()
	l.mu.Lock()
	defer l.mu.Unlock()
	for at, offsets := range l.of {
		add := func(series *prometheus.Desc, until int64) {
			if until == unknownOffset {
				return
			}
			records, index := float64(max(0, until-offsets.checkpoint)), strconv.Itoa(int(at.Index))
			out <- prometheus.MustNewConstMetric(series, prometheus.GaugeValue, records, at.Topic, index)
		}
		add(lagSeries, offsets.end)
		add(expiringSeries, offsets.halfway)
	}
}

// checkpointed also takes up a partition. What else is known of one stays from session to session, so that its series have no holes.
func (l *lags) checkpointed(at ingest.Partition, offset int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.of[at] == nil {
		l.of[at] = &lag{halfway: unknownOffset, end: unknownOffset}
	}
	l.of[at].checkpoint = offset
}

func (l *lags) sawEnd(at ingest.Partition, end int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.of[at].end = end
}

func (l *lags) sawHalfway(at ingest.Partition, offset int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.of[at].halfway = offset
}

// total counts the records that are known to lie past the checkpoints.
func (l *lags) total() (records int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, offsets := range l.of {
		records += max(0, offsets.end-offsets.checkpoint)
	}
	return records
}

func (l *lags) partitions() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.of)
}

func (l *lags) clear() {
	l.mu.Lock()
	defer l.mu.Unlock()
	clear(l.of)
}
