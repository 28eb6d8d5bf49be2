package retention

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Pair is one metric on one source, by their ids.
type Pair struct{ Metric, Source uint64 }

// Progress is how far the workers have got with a request.
type Progress struct {
	// Metrics and Sources name, by id, those that retention waits for.
	Metrics, Sources map[uint64]string
	// Checkpoints and Ends are offsets by partition. Ends has only the pairs that a worker has reported on.
	Checkpoints, Ends map[Pair]map[int32]int64
	// Updating names the metrics that have a pending revision of days that the request would close.
	Updating []string
}

// unread says why Kafka may still hold records that were there when the request was made.
func (p Progress) unread() (reasons []string) {
	// Several groups of workers may share the metrics and topics out, so not every pair of them is read.
	// But each must have been reported on, and so must each pair that was ever read.
	silentMetrics, silentSources := maps.Clone(p.Metrics), maps.Clone(p.Sources)
	for r := range p.Ends {
		delete(silentMetrics, r.Metric)
		delete(silentSources, r.Source)
	}
	silent := describe("metric", silentMetrics)
	silent = append(silent, describe("topic", silentSources)...)
	for r := range p.Checkpoints {
		_, reported := p.Ends[r]
		named := silentMetrics[r.Metric] != "" || silentSources[r.Source] != ""
		if p.awaits(r) && !reported && !named {
			silent = append(silent, p.name(r))
		}
	}
	if len(silent) > 0 {
		slices.Sort(silent)
		reasons = append(reasons, "no worker has reported on "+strings.Join(slices.Compact(silent), ", "))
	}
	for r, ends := range p.Ends {
		var behind int64
		for partition, end := range ends {
			behind += max(0, end-p.Checkpoints[r][partition])
		}
		if p.awaits(r) && behind > 0 {
			reasons = append(reasons, fmt.Sprintf("%s is %d offsets behind", p.name(r), behind))
		}
	}
	for _, name := range p.Updating {
		reasons = append(reasons, "metric "+name+" is being counted again")
	}
	slices.Sort(reasons)
	return slices.Compact(reasons)
}

func (p Progress) awaits(r Pair) bool {
	return p.Metrics[r.Metric] != "" && p.Sources[r.Source] != ""
}

func (p Progress) name(r Pair) string {
	return fmt.Sprintf("metric %s on topic %s", p.Metrics[r.Metric], p.Sources[r.Source])
}

func describe(kind string, names map[uint64]string) (all []string) {
	for _, name := range names {
		all = append(all, kind+" "+name)
	}
	return all
}
