package dryrun

import (
	"fmt"
	"maps"
	"slices"

	"github.com/headcount/headcount/ingest"
	"github.com/headcount/headcount/internal/metric"
	"github.com/headcount/headcount/internal/table"
)

// The outcomes do not show what a setting leaves out. So each record is read once more, by probes: variants of the metrics.

// takes counts a metric's readings.
type takes struct{ sound, rejected int }

// absence is a name under by or where. It may be absent, so a misspelt one rejects nothing.
type absence struct {
	doubt string
	// ofTypes is the probe that takes the records of the metric's types, and having the one that takes those which have the name.
	ofTypes, having int
}

// planProbes begins with each metric, without its setting where.
func planProbes(metrics []metric.Definition) (probes []metric.Definition, absences []absence) {
	for _, m := range metrics {
		m.Where = nil
		probes = append(probes, m)
	}
	for _, m := range metrics {
		watch := func(setting, name string, f metric.Field) {
			doubt := fmt.Sprintf("metrics.%s.%s: no event has the field %s; is it misspelt?", m.Name, setting, name)
			absences = append(absences, absence{doubt: doubt, ofTypes: len(probes), having: len(probes) + 1})
			ofTypes := metric.Definition{Kind: "zset", Types: m.Types, RemoveTypes: m.RemoveTypes, Input: metric.Input{
				Type: m.Type, Format: m.Format, SchemaRegistry: m.SchemaRegistry, EventsAt: m.EventsAt, Missing: m.Missing}}
			having := ofTypes
			having.Where = &metric.Expression{Text: "it != nil", Fields: map[string]metric.Field{"it": f}}
			probes = append(probes, ofTypes, having)
		}
		for _, dimension := range m.By {
			watch("by", dimension.Name, dimension.Field)
		}
		if m.Where != nil {
			for _, name := range slices.Sorted(maps.Keys(m.Where.Fields)) {
				watch("where", name, m.Where.Fields[name])
			}
		}
	}
	return probes, absences
}

func addTakes(byMetric []takes, readings []ingest.Reading) {
	for _, r := range readings {
		if r.Err == nil {
			byMetric[r.Metric].sound++
		} else {
			byMetric[r.Metric].rejected++
		}
	}
}

// Choices has a row for each metric with the setting where.
func (r *Run) Choices() table.Table {
	out := table.Table{Columns: []string{"metric", "where", "chosen", "left out", "rejected"}}
	for i, m := range r.cfg.Metrics {
		if m.Where != nil {
			taken, offered := r.taken[i], r.probed[i].sound+r.probed[i].rejected
			leftOut := max(0, offered-taken.sound-taken.rejected)
			out.Rows = append(out.Rows, []any{m.Name, m.Where.Text, taken.sound, leftOut, taken.rejected})
		}
	}
	return out
}
