package query

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/headcount/headcount/internal/base/calendar"
)

const (
	// The audit costs ClickHouse real work, so it is read only when scraped, and then kept.
	gaugeLife = 5 * time.Minute
	// A scrape waits no longer for it, as the other series matter most when ClickHouse is down.
	gaugeWait = 2 * time.Second
)

// gaugeHelp describes each gauge, by the column of accuracyOverSites that it shows.
var gaugeHelp = map[string]string{
	"audited_counts":              "Counts that are held against exact ones.",
	"rms_error":                   "Root mean square of their relative errors.",
	"expected_rms_error":          "What theory predicts for it.",
	"worst_error":                 "The largest relative error, without its sign.",
	"within_bound_ratio":          "Share of them within 0.81%.",
	"expected_within_bound_ratio": "What theory predicts for it.",
	"alarms":                      "Counts past four standard errors and four visitors, or with a side lost.",
}

func describeGauge(column string) *prometheus.Desc {
	return prometheus.NewDesc("headcount_hll_"+column, gaugeHelp[column], []string{"metric", "day"}, nil)
}

// Gauges gives Prometheus the accuracy of each hll metric on its two latest days.
type Gauges struct {
	DB  *DB
	Log *slog.Logger

	mu      sync.Mutex
	values  []prometheus.Metric
	next    time.Time
	reading bool
}

// Describe is part of prometheus.Collector.
func (g *Gauges) Describe(out chan<- *prometheus.Desc) {
	for column := range gaugeHelp {
		out <- describeGauge(column)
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
			g.Log.Warn("cannot read the audit for /metrics", "error", err)
			g.next = time.Now().Add(gaugeLife / 5)
			return
		}
		g.values = values
		if len(values) > 0 {
			g.next = time.Now().Add(gaugeLife)
		}
	}()
	return done
}

func (g *Gauges) read(ctx context.Context) (values []prometheus.Metric, err error) {
	stored, err := g.DB.Stored(ctx, "")
	if err != nil {
		return nil, err
	}
	for _, metric := range stored.metrics(accuracyOverSites.Kinds...) {
		days, err := g.latestDays(ctx, stored, metric)
		if err != nil {
			return nil, err
		}
		t, err := g.DB.ask(ctx, accuracyOverSites, Values{"metric": metric}, days)
		if err != nil {
			return nil, err
		}
		for i, day := range t.Column("day") {
			label := "previous"
			if day == days.To.String() {
				label = "latest"
			}
			for column := range gaugeHelp {
				figure := t.Column(column)[i].(float64)
				values = append(values, prometheus.MustNewConstMetric(describeGauge(column), prometheus.GaugeValue, figure, metric, label))
			}
		}
	}
	return values, nil
}

// latestDays spans the metric's last two days that have begun. Listing every day is slow, so it tries the last month first.
func (g *Gauges) latestDays(ctx context.Context, stored Stored, metric string) (calendar.Span, error) {
	var days []calendar.Day
	for _, first := range []calendar.Day{stored.Today.Plus(-31), 0} {
		found, err := g.DB.daysFrom(ctx, metric, first)
		if err != nil {
			return calendar.Span{}, err
		}
		days = stored.begun(found)
		if len(days) >= 2 && days[1] <= stored.Today {
			break
		}
	}
	if len(days) == 0 {
		return calendar.Span{From: stored.DetailFrom, To: stored.DetailFrom}, nil
	}
	return calendar.Span{From: days[max(0, len(days)-2)], To: days[len(days)-1]}, nil
}
