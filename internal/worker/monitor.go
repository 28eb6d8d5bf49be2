package worker

import (
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/headcount/headcount/ingest"
	"github.com/headcount/headcount/internal/pipeline"
	"github.com/headcount/headcount/internal/warn"
	"github.com/headcount/headcount/sinks"
)

// clockSlack is how far a record's Kafka time may be ahead of this host's clock without a warning.
const clockSlack = time.Hour

// Monitor is what a worker shows of itself: its log, its Prometheus metrics and whether it is ready.
type Monitor struct {
	Metrics *prometheus.Registry
	log     *warn.Log

	read, failures, gapRecords    prometheus.Counter
	losses, repeats, forgottenIDs prometheus.Counter
	outcomes, metricEvents        *prometheus.CounterVec
	lags                          *lags
	flushSeconds                  prometheus.Histogram
	heldBytes, dailyWrite         prometheus.Gauge

	mu        sync.Mutex
	serving   bool
	troubles  map[string]error           // by step
	began     map[ingest.Partition]int64 // where this run first took up each partition
	lastFlush time.Time
	total     pipeline.Tally
	sawID     bool
}

func newMonitor(log *warn.Log) *Monitor {
	m := &Monitor{Metrics: prometheus.NewRegistry(), log: log, lags: newLags(), lastFlush: time.Now(),
		troubles: map[string]error{}, began: map[ingest.Partition]int64{}}
	m.Metrics.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	own := prometheus.WrapRegistererWithPrefix("headcount_", m.Metrics)
	own.MustRegister(m.lags)
	with := promauto.With(own)
	m.read = with.NewCounter(prometheus.CounterOpts{Name: "records_read_total", Help: "Events read and checkpointed."})
	m.outcomes = with.NewCounterVec(prometheus.CounterOpts{Name: "records_total",
		Help: "Events checkpointed, by outcome."}, []string{"outcome"})
	m.metricEvents = with.NewCounterVec(prometheus.CounterOpts{Name: "metric_events_total",
		Help: "Events checkpointed that a metric counted or rejected."}, []string{"metric", "outcome"})
	m.repeats = with.NewCounter(prometheus.CounterOpts{Name: "repeats_total", Help: "Of the ignored events, those that dedupe took out."})
	m.forgottenIDs = with.NewCounter(prometheus.CounterOpts{Name: "forgotten_ids_total",
		Help: "Ids that dedupe.max_ids pushed out before dedupe.window had passed."})
	m.failures = with.NewCounter(prometheus.CounterOpts{Name: "retries_total",
		Help: "Calls to a server that failed and were tried again."})
	m.gapRecords = with.NewCounter(prometheus.CounterOpts{Name: "gap_records_total",
		Help: "Offsets that Kafka deleted or compacted before they were read."})
	m.losses = with.NewCounter(prometheus.CounterOpts{Name: "database_losses_total",
		Help: "Times that ClickHouse was found to lack what this worker had written."})
	m.dailyWrite = with.NewGauge(prometheus.GaugeOpts{Name: "daily_write_timestamp_seconds",
		Help: "When the last flush began that gave the rollup something to do, or 0."})
	m.flushSeconds = with.NewHistogram(prometheus.HistogramOpts{Name: "flush_seconds", Help: "Time that a flush takes."})
	m.heldBytes = with.NewGauge(prometheus.GaugeOpts{Name: "window_bytes", Help: "Memory in windows after the last flush."})
	age := prometheus.GaugeOpts{Name: "flush_age_seconds", Help: "Time since a flush last succeeded with no call failing."}
	with.NewGaugeFunc(age, func() float64 {
		m.mu.Lock()
		defer m.mu.Unlock()
		return time.Since(m.lastFlush).Seconds()
	})
	m.countOutcomes(pipeline.Tally{})
	return m
}

// Ready returns why the worker is not counting, or nil.
func (m *Monitor) Ready() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if steps := slices.Sorted(maps.Keys(m.troubles)); len(steps) > 0 {
		return m.troubles[steps[0]]
	}
	if !m.serving {
		return errors.New("waiting for partitions")
	}
	return nil
}

// Total returns the outcomes of the records that this worker has checkpointed, even if only for a metric that was behind.
func (m *Monitor) Total() sinks.Tally {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.total.Tally
}

func (m *Monitor) failed(step string, err error) {
	m.failures.Inc()
	m.mu.Lock()
	if len(m.troubles) == 0 {
		m.log.Forget("waiting")
	}
	m.troubles[step] = err
	m.mu.Unlock()
	m.log.Sometimes("waiting", "waiting to try again", "step", step, "error", err)
}

// forget clears a step's failure, and reports whether that was the last.
func (m *Monitor) forget(step string) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	_, had := m.troubles[step]
	delete(m.troubles, step)
	return had && len(m.troubles) == 0
}

func (m *Monitor) recovered(step string) {
	if m.forget(step) {
		m.log.Info("going on", "step", step)
	}
}

// assigned says that a session begins.
func (m *Monitor) assigned(partitions []ingest.Partition, lanes []*lane) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.serving || len(partitions) != m.lags.partitions() {
		m.log.Info("assigned", "partitions", partitions)
	}
	m.serving = true
	for _, l := range lanes {
		m.lags.checkpointed(l.At, l.Next.Offset) // a partition's last lane is its slowest
		for _, s := range l.Streams {
			m.countEvents(pipeline.MetricTally{Metric: s.Metric.Name}) // Prometheus sees no increase in a series' first value
		}
	}
}

// firstOffset returns the offset that it was first given for a partition.
func (m *Monitor) firstOffset(at ingest.Partition, offset int64) int64 {
	m.mu.Lock()
	defer m.mu.Unlock()
	if _, known := m.began[at]; !known {
		m.began[at] = offset
	}
	return m.began[at]
}

func (m *Monitor) resign() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.serving = false
	m.lags.clear()
}
