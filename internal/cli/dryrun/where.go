package dryrun

import (
	"slices"

	"github.com/headcount/headcount/ingest"
	"github.com/headcount/headcount/internal/metric"
	"github.com/headcount/headcount/internal/pipeline"
	"github.com/headcount/headcount/internal/table"
)

// choices counts what each metric's setting where does, by reading every record once more without it.
type choices struct {
	metrics                   []metric.Definition
	unconditional             *ingest.Decoder // nil if no metric has that setting
	offered, chosen, rejected []int           // by metric
}

func newChoices(metrics []metric.Definition) (c choices, err error) {
	n := len(metrics)
	c = choices{metrics: metrics, chosen: make([]int, n), offered: make([]int, n), rejected: make([]int, n)}
	if !slices.ContainsFunc(metrics, func(m metric.Definition) bool { return m.Where != nil }) {
		return c, nil
	}
	without := slices.Clone(metrics)
	for i := range without {
		without[i].Where = nil
	}
	c.unconditional, err = ingest.NewDecoder(without)
	return c, err
}

func (c choices) add(record *sent, events []pipeline.Event) {
	if c.unconditional == nil {
		return
	}
	for _, e := range events {
		for _, r := range e.Readings {
			if r.Err == nil {
				c.chosen[r.Metric]++
			} else {
				c.rejected[r.Metric]++
			}
		}
	}
	for _, r := range record.readBy(c.unconditional) {
		c.offered[r.Metric]++
	}
}

// Choices has a row for each metric with the setting where.
func (r *Run) Choices() table.Table {
	c, out := r.choices, table.Table{Columns: []string{"metric", "where", "chosen", "left out", "rejected"}}
	for i, m := range c.metrics {
		if m.Where != nil {
			leftOut := max(0, c.offered[i]-c.chosen[i]-c.rejected[i])
			out.Rows = append(out.Rows, []any{m.Name, m.Where.Text, c.chosen[i], leftOut, c.rejected[i]})
		}
	}
	return out
}
