package dedupe

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/headcount/headcount/ingest"
	"github.com/headcount/headcount/internal/metric"
	"github.com/headcount/headcount/internal/registry"
	"github.com/headcount/headcount/internal/retry"
	"github.com/headcount/headcount/internal/sources"
)

// MethodOf is the same for any two definitions that find the same ids in a log, so that an update goes on from the stored ones.
func MethodOf(m metric.Input) uint64 {
	if m.Dedupe == nil {
		return 0
	}
	method := []any{m.Dedupe.ID, m.Format, m.SchemaRegistry, m.EventsAt, m.Missing}
	if !m.Reader.Before(metric.Reader3) { // a new reader finds ids where an older one could not, and the stored trails name no version
		method = append(method, m.Reader.OrLatest())
	}
	return xxhash.Sum64String(metric.JSON(method))
}

// Sizer chooses max_ids where the settings leave it open. It needs the same servers and settings as the logs do.
type Sizer sources.Logs

// MaxIDs returns what dedupe.max_ids is for a revision in a source.
func MaxIDs(seen *registry.Registry, m *registry.Counted, source uint64) int {
	return maxIDsOf(m.Input, m.MaxIDs[source], chosenFor(seen, source))
}

// chosenFor returns what was chosen for a source, or 0.
func chosenFor(seen *registry.Registry, source uint64) (maxIDs int) {
	_, _ = fmt.Sscan(seen.Entry(choiceClass, fmt.Sprint(source)).Body, &maxIDs)
	return maxIDs
}

const choiceClass = "max ids"

// maxIDsOf takes what was chosen for a revision, and for a source.
func maxIDsOf(m metric.Input, ofRevision, ofSource int) int {
	return cmp.Or(m.Dedupe.MaxIDs, ofRevision, ofSource)
}

// IsOpen reports whether max_ids is left to be chosen.
func IsOpen(m metric.Input) bool { return m.Dedupe != nil && m.Dedupe.MaxIDs == 0 }

// leastMaxIDs lets the ids of all partitions fit in a quarter of the default memory.limit.
func leastMaxIDs(topics []ingest.Topic) int {
	const least, quarterOfDefaultLimit = 1000, 256 << 20
	partitions := 0
	for _, topic := range topics {
		partitions += topic.Partitions
	}
	return max(least, min(UsualMaxIDs, quarterOfDefaultLimit/EntryBytes/partitions))
}

// ChooseForSources settles dedupe.max_ids for the sources that have none. It decides outcomes, so it is stored, and only once.
func (s Sizer) ChooseForSources(ctx context.Context, seen *registry.Registry, topics []ingest.Topic, m metric.Input) (bool, error) {
	z := &sizing{Sizer: s, floor: leastMaxIDs(topics)}
	for _, topic := range topics {
		source := seen.Sources[s.Config.Kafka.SourceName(topic.Name)].ID
		if chosen := chosenFor(seen, source); chosen > 0 {
			z.held += topic.Partitions * Bytes(chosen)
		} else {
			z.demands = append(z.demands, demand{topic: topic, source: source, least: z.floor})
		}
	}
	if len(z.demands) == 0 {
		return false, nil
	}
	chosen, err := z.choose(ctx, m)
	if err != nil {
		return false, err
	}
	for i, d := range z.demands {
		s.Log.Info("chose dedupe.max_ids", "topic", d.topic.Name, "max_ids", chosen[i])
		if err := registry.WriteOnce(ctx, s.DB, choiceClass, fmt.Sprint(d.source), fmt.Sprint(chosen[i])); err != nil {
			return false, err
		}
	}
	return true, nil
}

// Raised has, by source, the highest dedupe.max_ids that an update has chosen for any metric.
func Raised(seen *registry.Registry) map[uint64]int {
	raised := map[uint64]int{}
	for _, h := range seen.Histories {
		for source, ids := range h.Latest().MaxIDs {
			raised[source] = max(raised[source], ids)
		}
	}
	return raised
}

// sizeBeside starts a sizing for a revision that catches up beside those that are counted.
// It asks no less than any metric has, so that revisions can share their ids.
func (s Sizer) sizeBeside(seen *registry.Registry, topics []ingest.Topic) (*sizing, error) {
	counted, err := seen.Counted(s.Config)
	asFirstRead := slices.Clone(topics) // partitions that were added since have lowered the floor, but not what was chosen
	for i, topic := range topics {
		asFirstRead[i].Partitions = cmp.Or(seen.Sources[s.Config.Kafka.SourceName(topic.Name)].Partitions, topic.Partitions)
	}
	z, raised := &sizing{Sizer: s, floor: leastMaxIDs(asFirstRead)}, Raised(seen)
	for _, topic := range topics {
		source := seen.Sources[s.Config.Kafka.SourceName(topic.Name)].ID
		chosen := chosenFor(seen, source)
		least := max(raised[source], cmp.Or(chosen, leastMaxIDs(topics)))
		z.held += topic.Partitions * heldBytes(counted, source, chosen)
		z.demands = append(z.demands, demand{topic: topic, source: source, least: least, needs: least})
	}
	return z, err
}

// CheckRoomToCatchUp refuses a new metric whose ids would stop the workers, which hold them beside the others' until it has caught up.
func (s Sizer) CheckRoomToCatchUp(ctx context.Context, seen *registry.Registry, topics []ingest.Topic) error {
	z, err := s.sizeBeside(seen, topics)
	if err != nil || z.held == 0 {
		return err
	}
	if ahead, err := s.hasReadRecords(ctx, seen); err != nil || !ahead {
		return err
	}
	if numbers := z.numbers(demand.bare); !z.fit(numbers) {
		return retry.Refuse("a new metric needs its own ids for dedupe until it has caught up, and they do not fit beside the others; %s",
			z.memoryFor(numbers))
	}
	return nil
}

// hasReadRecords reports whether any stored metric has. Until then, a new one starts with them, and shares their ids.
func (s Sizer) hasReadRecords(ctx context.Context, seen *registry.Registry) (bool, error) {
	checkpoints, err := s.DB.Checkpoints(ctx)
	stored := seen.MetricNames()
	for stream, checkpoint := range checkpoints {
		if stored[stream.Metric] != "" && checkpoint.Position > 0 {
			return true, nil
		}
	}
	return false, err
}

// ChooseForRevisions returns, by source, the dedupe.max_ids of a metric's next revision, or nil if the settings decide that.
func (s Sizer) ChooseForRevisions(ctx context.Context, seen *registry.Registry, topics []ingest.Topic) (map[uint64]int, error) {
	m := s.Config.Input
	if !IsOpen(m) || len(topics) == 0 {
		return nil, nil
	}
	z, err := s.sizeBeside(seen, topics)
	if err != nil {
		return nil, err
	}
	outgrown, err := Outgrown(ctx, s.DB)
	if err != nil {
		return nil, err
	}
	for i, d := range z.demands {
		for _, h := range seen.Histories {
			z.demands[i].outgrown = z.demands[i].outgrown || slices.Contains(outgrown[h.Latest().ID], d.source)
		}
	}
	chosen, err := z.choose(ctx, m)
	if err != nil {
		return nil, err
	}
	bySource := map[uint64]int{}
	for i, d := range z.demands {
		bySource[d.source] = chosen[i]
	}
	return bySource, nil
}

// heldBytes is what the ids of some revisions take in one partition of a source. They keep them while a new revision catches up.
func heldBytes(revisions []registry.Counted, source uint64, ofSource int) (bytes int) {
	known := map[string]bool{}
	for _, m := range revisions {
		if m.Dedupe == nil {
			continue
		}
		ids := maxIDsOf(m.Input, m.MaxIDs[source], ofSource)
		if trail := fmt.Sprint(MethodOf(m.Input), m.Dedupe.WindowMillis, ids); !known[trail] {
			bytes, known[trail] = bytes+Bytes(ids), true
		}
	}
	return bytes
}
