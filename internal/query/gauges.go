package query

import (
	"context"
	"log/slog"
	"slices"
	"sync"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/headcount/headcount/internal/calendar"
	"github.com/headcount/headcount/internal/health"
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

var rollupSeries = prometheus.NewDesc("headcount_rollup_timestamp_seconds",
	"When a rollup last found rows that were new to it, in whichever process it ran.", nil, nil)

var problemSeries = prometheus.NewDesc("headcount_problems",
	"Problems with what is stored, as `headcount status` lists them, that make it fail.", []string{"kind"}, nil)

// Gauges gives Prometheus what only ClickHouse knows: the accuracy of each hll metric on its two latest days,
// the time of the last rollup, and the problems with what is stored.
type Gauges struct {
	DB  *DB
	Log *slog.Logger

	audit, rollup, problems keptGauges
}

// Describe is part of prometheus.Collector.
func (g *Gauges) Describe(out chan<- *prometheus.Desc) {
	out <- rollupSeries
	out <- problemSeries
	for column := range gaugeHelp {
		out <- describeGauge(column)
	}
}

// Collect is part of prometheus.Collector.
func (g *Gauges) Collect(out chan<- prometheus.Metric) {
	var all sync.WaitGroup
	all.Go(func() { g.audit.collect(out, g.readAudit, g.warnOf("the audit")) })
	all.Go(func() { g.rollup.collect(out, g.readRollup, g.warnOf("the last rollup's time")) })
	all.Go(func() { g.problems.collect(out, g.readProblems, g.warnOf("the problems")) })
	all.Wait()
}

func (g *Gauges) warnOf(subject string) func(error) {
	return func(err error) { g.Log.Warn("cannot read "+subject+" for /metrics", "error", err) }
}

func (g *Gauges) readProblems(ctx context.Context) (values []prometheus.Metric, _ error) {
	for _, c := range checks {
		if !c.mayFail {
			continue
		}
		problems, err := c.find(g.DB, ctx, everything)
		if err != nil {
			return nil, err
		}
		failing := slices.DeleteFunc(problems, func(p health.Problem) bool { return !p.Fails })
		values = append(values, prometheus.MustNewConstMetric(problemSeries, prometheus.GaugeValue, float64(len(failing)), c.kind))
	}
	return values, nil
}

// readRollup gives nothing if there has never been a rollup. The views have only rolled_at, which stands still
// when new rows change no figure, as those of a returning visitor may not.
func (g *Gauges) readRollup(ctx context.Context) ([]prometheus.Metric, error) {
	var rows []struct{ Seconds int64 }
	err := g.DB.scan(ctx, &rows, "SELECT toInt64(toUnixTimestamp(max(checked_at))) AS Seconds FROM rolled")
	if err != nil || rows[0].Seconds == 0 {
		return nil, err
	}
	return []prometheus.Metric{prometheus.MustNewConstMetric(rollupSeries, prometheus.GaugeValue, float64(rows[0].Seconds))}, nil
}

func (g *Gauges) readAudit(ctx context.Context) (values []prometheus.Metric, err error) {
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
