// Package dryrun says what a worker would make of records, with no server. It is the report of `check` and `init`.
// Each outcome comes from a pipeline.Trial, which counts as a worker does.
package dryrun

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/headcount/headcount/aggregators"
	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/ingest"
	"github.com/headcount/headcount/internal/calendar"
	"github.com/headcount/headcount/internal/format/decimal"
	"github.com/headcount/headcount/internal/kinds"
	"github.com/headcount/headcount/internal/metric"
	"github.com/headcount/headcount/internal/pipeline"
	"github.com/headcount/headcount/internal/table"
)

// Past these, a report only counts.
const (
	examplesPerReason = 10
	ignoredTypes      = 20
)

// Run is the outcomes so far.
type Run struct {
	Counted, Ignored, Rejected int
	Repeats                    int // of the ignored events
	// Events has a row for each event, metric and key, if New was asked to list them.
	Events table.Table
	// Rejections has the first few records of each reason.
	Rejections table.Table

	undated, ancient int

	cfg           *config.Config
	trial         *pipeline.Trial
	probes        *ingest.Decoder // nil if no metric has by or where
	taken, probed []takes         // by metric, and by probe
	absences      []absence
	listsCells    bool
	eventType     func([]byte) []byte
	days          map[day]*tally
	reasons       map[string]int
	types         map[string]int
}

type day struct {
	metric, site string
	date         calendar.Day
}

type tally struct {
	events, score int64
	scale         int
	estimator     metric.Estimator
	keys, members *aggregators.HLL
}

func (t *tally) countMembers() uint64 {
	if t.estimator == metric.Redis {
		return t.members.Count()
	}
	return t.members.Estimate()
}

// New takes records as `headcount send` would publish them.
func New(cfg *config.Config, listEvents bool) (*Run, error) {
	trial, err := pipeline.NewTrial(cfg)
	if err != nil {
		return nil, err
	}
	r := &Run{cfg: cfg, trial: trial, eventType: ingest.FieldPicker(cfg.Input, cfg.Input.Type),
		days: map[day]*tally{}, reasons: map[string]int{}, types: map[string]int{},
		Rejections: table.Table{Columns: []string{"file", "line", "reason"}}}
	if listEvents {
		r.Events.Columns = []string{"metric", "site", "time", "key", "member", "amount"}
		r.listsCells = slices.ContainsFunc(cfg.Metrics, func(m metric.Definition) bool { return m.HasCells() })
	}
	if r.listsCells {
		r.Events.Columns = append(r.Events.Columns, "by")
	}
	probes, absences := planProbes(cfg.Metrics)
	r.absences, r.taken, r.probed = absences, make([]takes, len(cfg.Metrics)), make([]takes, len(probes))
	if slices.ContainsFunc(cfg.Metrics, func(m metric.Definition) bool { return m.Where != nil || len(m.By) > 0 }) {
		r.probes, err = ingest.NewDecoder(probes)
	}
	return r, err
}

func (r *Run) count(m *metric.Definition, e metric.Event) {
	at := day{m.Name, string(e.Site), calendar.Day(e.Day)}
	t := r.days[at]
	if t == nil {
		t = &tally{scale: m.Scale, estimator: m.Estimator}
		t.keys, _ = aggregators.NewHLL(16)
		t.members, _ = aggregators.NewHLL(cmp.Or(m.Precision, 16))
		r.days[at] = t
	}
	if e.Remove {
		e.Amount = -e.Amount
	}
	t.events++
	if k := kinds.Named(m.Kind); k.Has("amount") && !k.Measured {
		t.score += e.Amount
	}
	if len(e.Member) > 0 {
		t.members.Add(e.Member)
	}
	for _, e.Key = range append([][]byte{e.Key}, e.MoreKeys...) {
		if len(e.Key) > 0 {
			t.keys.Add(e.Key)
		}
		if r.Events.Columns != nil {
			r.list(m, e)
		}
	}
}

func (r *Run) list(m *metric.Definition, e metric.Event) {
	moment := time.UnixMicro(e.Time).In(r.cfg.Location).Format(time.RFC3339Nano)
	amount := scaled(e.Amount, m.Scale)
	if kinds.Named(m.Kind).Measured {
		amount = e.Measure
	}
	row := []any{m.Name, string(e.Site), moment, string(e.Key), string(e.Member), amount}
	if r.listsCells {
		var values []string
		for i, dimension := range m.By {
			values = append(values, fmt.Sprintf("%s=%s", dimension.Name, e.Cell.Values[i]))
		}
		row = append(row, strings.Join(values, " "))
	}
	r.Events.Rows = append(r.Events.Rows, row)
}

func scaled(amount int64, scale int) any {
	if scale == 0 {
		return amount
	}
	return json.Number(decimal.Format(amount, scale))
}

// Days has a row for each metric, site and day. Its numbers of keys and members are estimates.
func (r *Run) Days() table.Table {
	out := table.Table{Columns: []string{"metric", "site", "day", "events", "keys", "members", "score"}}
	for _, at := range slices.SortedFunc(maps.Keys(r.days), func(a, b day) int {
		return cmp.Or(cmp.Compare(a.metric, b.metric), cmp.Compare(a.site, b.site), cmp.Compare(a.date, b.date))
	}) {
		t := r.days[at]
		out.Rows = append(out.Rows, []any{at.metric, at.site, at.date.String(), t.events, t.keys.Estimate(), t.countMembers(),
			scaled(t.score, t.scale)})
	}
	return out
}

// ByMetric counts the events that each metric takes.
func (r *Run) ByMetric() map[string]int {
	all := map[string]int{}
	for at, t := range r.days {
		all[at.metric] += int(t.events)
	}
	return all
}

// ByReason counts the rejected events.
func (r *Run) ByReason() map[string]int { return r.reasons }

// Doubts are about events that would be counted, but perhaps on the wrong day or under the wrong value.
func (r *Run) Doubts() (doubts []string) {
	if r.undated > 0 && r.cfg.Input.TSToleranceMillis > 0 {
		doubts = append(doubts, fmt.Sprintf("%d events have no ts, or one that ts_tolerance rules out, "+
			"and take the time at which they are sent", r.undated))
	} else if r.undated > 0 {
		doubts = append(doubts, fmt.Sprintf("%d events have no ts, and take the time at which they are sent; "+
			"if theirs has another name, set fields.ts", r.undated))
	}
	if r.ancient > 0 {
		doubts = append(doubts, fmt.Sprintf("%d events fall before 1980; a ts that is a number is read as an epoch, "+
			"so one in days needs ts_unit", r.ancient))
	}
	if r.cfg.Input.Dedupe != nil && !r.trial.SawIDs() && r.Counted > 0 {
		doubts = append(doubts, "dedupe.id: no event has that field; is it misspelt?")
	}
	for _, a := range r.absences {
		if r.probed[a.ofTypes].sound > 0 && r.probed[a.having].sound == 0 {
			doubts = append(doubts, a.doubt)
		}
	}
	return doubts
}

// Reasons counts the rejected records.
func (r *Run) Reasons() table.Table { return counts("rejected because", r.reasons) }

// Types counts the ignored records.
func (r *Run) Types() table.Table { return counts("ignored or filtered, by type", r.types) }

func counts(title string, all map[string]int) table.Table {
	out := table.Table{Columns: []string{title, "records"}}
	for _, name := range slices.Sorted(maps.Keys(all)) {
		out.Rows = append(out.Rows, []any{name, all[name]})
	}
	return out
}
