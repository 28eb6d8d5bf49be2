// Package dryrun says what a worker would make of records, with no server.
package dryrun

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/headcount/headcount/aggregators"
	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/ingest"
	"github.com/headcount/headcount/internal/base/calendar"
	"github.com/headcount/headcount/internal/base/decimal"
	"github.com/headcount/headcount/internal/base/kind"
	"github.com/headcount/headcount/internal/base/spelling"
	"github.com/headcount/headcount/internal/base/table"
	"github.com/headcount/headcount/internal/tools/producer"
)

// Past these, a report only counts.
const (
	examplesPerReason = 10
	ignoredTypes      = 20
)

// Run is the outcomes so far.
type Run struct {
	Counted, Ignored, Rejected int
	// Events has a row for each event and metric, if New was asked to list them.
	Events table.Table
	// Rejections has the first few records of each reason.
	Rejections table.Table

	undated, ancient int

	cfg             *config.Config
	topic           string
	decoder         *ingest.Decoder
	choices         choices
	absences        absences
	listsCells      bool
	user, eventType func([]byte) []byte
	days            map[day]*tally
	reasons         map[string]int
	types           map[string]int
}

type day struct {
	metric, site string
	date         calendar.Day
}

type tally struct {
	events, score int64
	scale         int
	keys, members *aggregators.HLL
}

// New takes records as `headcount send` would publish them to the topic.
func New(cfg *config.Config, topic string, listEvents bool) (*Run, error) {
	decoder, err := ingest.NewDecoder(cfg.Metrics)
	if err != nil {
		return nil, err
	}
	r := &Run{cfg: cfg, topic: topic, decoder: decoder,
		user: ingest.Picker(cfg.Fields["user"]), eventType: ingest.Picker(cfg.Fields["type"]),
		days: map[day]*tally{}, reasons: map[string]int{}, types: map[string]int{},
		Rejections: table.Table{Columns: []string{"file", "line", "reason"}}}
	if listEvents {
		r.Events.Columns = []string{"metric", "site", "time", "key", "member", "amount"}
		r.listsCells = slices.ContainsFunc(cfg.Metrics, func(m config.Metric) bool { return m.HasCells() })
	}
	if r.listsCells {
		r.Events.Columns = append(r.Events.Columns, "by")
	}
	if r.choices, err = newChoices(cfg.Metrics); err != nil {
		return nil, err
	}
	r.absences, err = newAbsences(cfg.Metrics)
	return r, err
}

var quoted = regexp.MustCompile(spelling.QuotedInReason)

// Add takes a record.
func (r *Run) Add(file string, line int, sent producer.Record) {
	now, value := time.Now().UnixMilli(), sent.Value
	record := ingest.Record{Topic: cmp.Or(sent.Topic, r.topic), Time: now, Key: sent.Key, Value: value}
	if record.Key == nil {
		record.Key = r.user(value)
	}
	for _, h := range sent.Headers {
		record.AddHeader(h.Key, h.Value)
	}
	readings := r.decoder.Decode(&record)
	r.choices.add(&record, readings)
	r.absences.add(&record)
	var refused error
	if len(value) > producer.MaxValueBytes {
		readings, refused = nil, producer.ErrTooLarge
	}
	for _, reading := range readings {
		refused = cmp.Or(refused, reading.Err)
		if reading.Err == nil {
			r.count(&r.cfg.Metrics[reading.Metric], reading.Event)
		}
	}
	switch {
	case refused != nil:
		r.Rejected++
		reason := quoted.ReplaceAllString(refused.Error(), "$1$2")
		r.reasons[reason]++
		if r.reasons[reason] <= examplesPerReason {
			r.Rejections.Rows = append(r.Rejections.Rows, []any{file, line, refused.Error()})
		}
	case len(readings) > 0:
		r.Counted++
		if at := readings[0].Event.Time; at == now*1000 {
			r.undated++
		} else if time.UnixMicro(at).Year() < 1980 {
			r.ancient++
		}
	default:
		r.Ignored++
		if name := string(r.eventType(value)); r.types[name] > 0 || len(r.types) < ignoredTypes {
			r.types[name]++
		}
	}
}

func (r *Run) count(m *config.Metric, e aggregators.Event) {
	at := day{m.Name, string(e.Site), calendar.Day(e.Day)}
	t := r.days[at]
	if t == nil {
		t = &tally{scale: m.Scale}
		t.keys, _ = aggregators.NewHLL(16)
		t.members, _ = aggregators.NewHLL(cmp.Or(m.Precision, 16))
		r.days[at] = t
	}
	if e.Remove {
		e.Amount = -e.Amount
	}
	t.events++
	if k := kind.Named(m.Kind); k.Has("amount") && !k.Measured {
		t.score += e.Amount
	}
	if len(e.Key) > 0 {
		t.keys.Add(e.Key)
	}
	if len(e.Member) > 0 {
		t.members.Add(e.Member)
	}
	if r.Events.Columns != nil {
		r.list(m, e)
	}
}

func (r *Run) list(m *config.Metric, e aggregators.Event) {
	moment := time.UnixMicro(e.Time).In(r.cfg.Location).Format(time.RFC3339Nano)
	amount := scaled(e.Amount, m.Scale)
	if kind.Named(m.Kind).Measured {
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
		out.Rows = append(out.Rows, []any{at.metric, at.site, at.date.String(), t.events, t.keys.Count(), t.members.Count(),
			scaled(t.score, t.scale)})
	}
	return out
}

// Doubts are about events that would be counted, but perhaps on the wrong day or under the wrong value.
func (r *Run) Doubts() (doubts []string) {
	if r.undated > 0 {
		doubts = append(doubts, fmt.Sprintf("%d events have no ts, and take the time at which they are sent; "+
			"if theirs has another name, set fields.ts", r.undated))
	}
	if r.ancient > 0 {
		doubts = append(doubts, fmt.Sprintf("%d events fall before 1980; a ts that is a number is read as an epoch", r.ancient))
	}
	return append(doubts, r.absences.found()...)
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
