package dryrun

import (
	"fmt"
	"maps"
	"slices"

	"github.com/headcount/headcount/ingest"
	"github.com/headcount/headcount/internal/metric"
)

// absences finds the names under by and where that no record has. Each may be absent, so a misspelt one rejects nothing.
type absences struct {
	// Each name has two probes: a metric that takes the records of its types, and one that takes those which have the name.
	decoder *ingest.Decoder // nil if there is no name
	taken   []bool          // by probe
	doubts  []string        // by name
}

func newAbsences(metrics []metric.Definition) (a absences, err error) {
	var probes []metric.Definition
	for _, m := range metrics {
		watch := func(setting, name string, f metric.Field) {
			all := metric.Definition{Kind: "zset", Types: m.Types, RemoveTypes: m.RemoveTypes, Input: metric.Input{
				Type: m.Type, Format: m.Format, SchemaRegistry: m.SchemaRegistry, EventsAt: m.EventsAt, Missing: m.Missing}}
			having := all
			having.Where = &metric.Expression{Text: "it != nil", Fields: map[string]metric.Field{"it": f}}
			probes = append(probes, all, having)
			a.doubts = append(a.doubts, fmt.Sprintf("metrics.%s.%s: no event has the field %s; is it misspelt?", m.Name, setting, name))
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
	if probes != nil {
		a.taken = make([]bool, len(probes))
		a.decoder, err = ingest.NewDecoder(probes)
	}
	return a, err
}

func (a absences) add(record *sent) {
	if a.decoder == nil {
		return
	}
	for _, r := range record.readBy(a.decoder) {
		a.taken[r.Metric] = a.taken[r.Metric] || r.Err == nil
	}
}

func (a absences) found() (doubts []string) {
	for i, doubt := range a.doubts {
		if a.taken[2*i] && !a.taken[2*i+1] {
			doubts = append(doubts, doubt)
		}
	}
	return doubts
}
