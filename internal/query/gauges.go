package query

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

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
	db       *DB
	readings []*gaugeReading
}

type gaugeReading = latest[[]prometheus.Metric]

const (
	// Gauges cost ClickHouse real work, so they are read only when scraped, and then kept.
	gaugeLife = 5 * time.Minute
	// A scrape waits no longer for them, as the other series matter most when ClickHouse is down.
	gaugeWait = 2 * time.Second
	// The audit of a large day that is still changing takes many seconds, so it gets only a hundredth of the time.
	auditRestFactor = 100
)

// NewGauges reads nothing until it is scraped.
func NewGauges(db *DB, log *slog.Logger) *Gauges {
	g := &Gauges{db: db}
	audit := newGaugeReading("the audit", log, g.readAudit)
	audit.restFactor = auditRestFactor
	g.readings = []*gaugeReading{
		audit,
		newGaugeReading("the last rollup's time", log, g.readRollup),
		newGaugeReading("the problems", log, g.readProblems),
	}
	return g
}

// newGaugeReading logs a failure, and goes on with the values from before it.
func newGaugeReading(subject string, log *slog.Logger, read func(context.Context) ([]prometheus.Metric, error)) *gaugeReading {
	reading := new(gaugeReading)
	reading.read = func(ctx context.Context) ([]prometheus.Metric, error) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), gaugeLife) // longer than a question has
		defer cancel()
		values, err := read(ctx)
		if err != nil {
			log.Warn("cannot read "+subject+" for /metrics", "error", err)
			values, _ = reading.last()
		}
		return values, err
	}
	return reading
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
	for _, reading := range g.readings {
		all.Go(func() {
			for _, value := range scrape(reading) {
				out <- value
			}
		})
	}
	all.Wait()
}

// scrape starts a reading if one is due, which is sooner after a failure, and at once after one that found nothing.
func scrape(reading *gaugeReading) []prometheus.Metric {
	life := gaugeLife
	if values, err := reading.last(); err != nil {
		life = gaugeLife / 5
	} else if len(values) == 0 {
		life = 0
		reading.endRest() // if it was slow, then the server was busy with something else
	}
	if reading.renew(life) {
		ctx, cancel := context.WithTimeout(context.Background(), gaugeWait)
		defer cancel()
		_, _ = reading.await(ctx, 0) // a slow one serves a later scrape
	}
	values, _ := reading.last()
	return values
}

func (g *Gauges) readProblems(ctx context.Context) (values []prometheus.Metric, _ error) {
	for _, c := range checks {
		if !c.mayFail {
			continue
		}
		problems, err := c.find(g.db, ctx, everything)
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
	seconds, err := scanValue[uint32](ctx, g.db, `
		SELECT toUnixTimestamp(max(checked_at)) AS Value FROM rolled WHERE toUnixTimestamp(rolled_at) > 0`, nil)
	if err != nil || seconds == 0 {
		return nil, err
	}
	return []prometheus.Metric{prometheus.MustNewConstMetric(rollupSeries, prometheus.GaugeValue, float64(seconds))}, nil
}

func (g *Gauges) readAudit(ctx context.Context) (values []prometheus.Metric, err error) {
	stored, err := g.db.Stored(ctx, "")
	if err != nil {
		return nil, err
	}
	for _, metric := range stored.metrics(accuracyOverSites.Kinds...) {
		days, err := g.latestDays(ctx, stored, metric)
		if err != nil {
			return nil, err
		}
		a := g.db.unchecked(accuracyOverSites, Values{"metric": metric}, days)
		a.stored = stored
		if err := findUnchangedDays(ctx, a); err != nil {
			return nil, err
		}
		t, err := a.table(ctx)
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
		found, err := g.db.daysFrom(ctx, metric, first)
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
