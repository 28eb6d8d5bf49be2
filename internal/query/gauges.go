package query

import (
	"context"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/headcount/headcount/internal/calendar"
)

const (
	// The audit costs ClickHouse real work, so it is read only when scraped, and then kept.
	gaugeLife = 5 * time.Minute
	// A scrape waits no longer for it, as the other series matter most when ClickHouse is down.
	gaugeWait = 2 * time.Second
)

var gauges = func() (all []*prometheus.Desc) {
	for _, g := range [][2]string{
		{"audited_counts", "Counts that are held against exact ones."},
		{"rms_error", "Root mean square of their relative errors."},
		{"expected_rms_error", "What theory predicts for it."},
		{"worst_error", "The largest relative error, without its sign."},
		{"within_bound_ratio", "Share of them within 0.81%."},
		{"expected_within_bound_ratio", "What theory predicts for it."},
		{"alarms", "Counts past four standard errors and four visitors."},
	} {
		all = append(all, prometheus.NewDesc("headcount_hll_"+g[0], g[1], []string{"metric", "day"}, nil))
	}
	return all
}()

// Gauges gives Prometheus the accuracy of each hll metric on the two latest days.
type Gauges struct {
	DB     *DB
	Failed func(error)

	mu      sync.Mutex
	values  []prometheus.Metric
	next    time.Time
	reading bool
}

// Describe is part of prometheus.Collector.
func (g *Gauges) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range gauges {
		out <- desc
	}
}

// Collect is part of prometheus.Collector.
func (g *Gauges) Collect(out chan<- prometheus.Metric) {
	if done := g.refresh(); done != nil {
		select {
		case <-done:
		case <-time.After(gaugeWait):
		}
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, value := range g.values {
		out <- value
	}
}

func (g *Gauges) refresh() <-chan struct{} {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.reading || time.Now().Before(g.next) {
		return nil
	}
	g.reading = true
	done := make(chan struct{})
	go func() {
		defer close(done)
		ctx, cancel := context.WithTimeout(context.Background(), gaugeLife)
		defer cancel()
		values, err := g.read(ctx)
		g.mu.Lock()
		defer g.mu.Unlock()
		g.reading = false
		if err != nil {
			g.Failed(err)
			g.next = time.Now().Add(gaugeLife / 5)
		} else if g.values = values; len(values) > 0 {
			g.next = time.Now().Add(gaugeLife)
		}
	}()
	return done
}

func (g *Gauges) read(ctx context.Context) (values []prometheus.Metric, err error) {
	stored, err := g.DB.Stored(ctx)
	if err != nil {
		return nil, err
	}
	metrics, err := g.DB.Metrics(ctx, "hll")
	for _, metric := range metrics {
		t, err := g.DB.Ask(ctx, "accuracy by day", Scope{Metric: metric, Span: calendar.Span{From: stored.To.Plus(-1), To: stored.To}}, Args{"everySite": true})
		if err != nil {
			return nil, err
		}
		for _, row := range t.Rows {
			day := map[bool]string{true: "latest", false: "previous"}[row[0] == stored.To.String()]
			for i, desc := range gauges {
				values = append(values, prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, row[i+1].(float64), metric, day))
			}
		}
	}
	return values, err
}
