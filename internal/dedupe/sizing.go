package dedupe

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/headcount/headcount/ingest"
	"github.com/headcount/headcount/internal/metric"
	"github.com/headcount/headcount/internal/retry"
)

// demand is what a topic asks of dedupe.max_ids. Its numbers are of ids, for each partition.
type demand struct {
	topic     ingest.Topic
	source    uint64
	least     int     // that it gets whatever its traffic
	perRecord float64 // at least 1
	needs     int     // for its busiest window, or least if that is more
	outgrown  bool    // least has proved too few
}

// sizing chooses dedupe.max_ids for some topics.
type sizing struct {
	Sizer
	demands []demand
	held    int // bytes that other ids take meanwhile
	floor   int // what a partition gets that has no traffic
}

// choose returns a number for each demand. It refuses traffic whose ids cannot fit.
func (s *sizing) choose(ctx context.Context, m metric.Input) (chosen []int, err error) {
	for i := range s.demands {
		if s.demands[i].perRecord, err = s.idsPerRecord(ctx, s.demands[i], m); err != nil {
			return nil, err
		}
	}
	window := time.Duration(m.Dedupe.WindowMillis) * time.Millisecond
	if err := s.measure(ctx, window); err != nil {
		return nil, err
	}
	if roomy := s.numbers(demand.withRoom); s.fit(roomy) {
		return roomy, nil
	}
	if bare := s.numbers(demand.bare); s.fit(bare) {
		return bare, nil
	}
	return nil, s.refuse(ctx, window)
}

func (d demand) bare() int { return d.needs }

// withRoom adds a quarter for a busier day. It rounds up to two digits, so that rivals who measure at about one moment choose alike.
func (d demand) withRoom() int {
	if d.needs == d.least && !d.outgrown {
		return d.least
	}
	ids, unit := d.needs+d.needs/4, 1
	for ids/unit >= 100 {
		unit *= 10
	}
	return (ids + unit - 1) / unit * unit
}

func (s *sizing) numbers(of func(demand) int) (all []int) {
	for _, d := range s.demands {
		all = append(all, of(d))
	}
	return all
}

// fit holds against one worker, as one may be left with every partition. What no traffic has raised is always taken, as it may never fill.
func (s *sizing) fit(numbers []int) bool {
	most := slices.Max(numbers)
	return most <= s.floor || most <= MostMaxIDs && s.bytes(numbers) <= MostBytes(int(s.Config.Memory.Limit))
}

func (s *sizing) memoryFor(numbers []int) string {
	const mebibyte = 1 << 20
	return fmt.Sprintf("raise memory.limit to %dMiB", LimitFor(s.bytes(numbers))/mebibyte+1)
}

func (s *sizing) bytes(numbers []int) int {
	bytes := s.held
	for i, d := range s.demands {
		bytes += d.topic.Partitions * Bytes(numbers[i])
	}
	return bytes
}

func (s *sizing) measure(ctx context.Context, window time.Duration) error {
	for i := range s.demands {
		d := &s.demands[i]
		records, err := s.Kafka.Busiest(ctx, d.topic, window, int64(float64(d.least)/d.perRecord))
		if err != nil {
			return fmt.Errorf("measure %s for dedupe.max_ids: %w", d.topic.Name, err)
		}
		d.needs = max(d.least, int(float64(records)*d.perRecord))
	}
	return nil
}

// refuse names the memory.limit that would do, and a window that it has measured to fit.
func (s *sizing) refuse(ctx context.Context, window time.Duration) error {
	bare := s.numbers(demand.bare)
	most := slices.Max(bare)
	remedies := "add partitions"
	if most <= MostMaxIDs {
		remedies = s.memoryFor(bare)
	}
	for _, shorter := range shorterWindows(window) {
		if err := s.measure(ctx, shorter); err != nil {
			return err
		}
		if s.fit(s.numbers(demand.bare)) {
			remedies += fmt.Sprintf(", or shorten dedupe.window to %v", shorter)
			break
		}
	}
	return retry.Refuse("a partition holds %d events within dedupe.window (%v), and the ids of all partitions do not fit in memory.limit; "+
		"%s; or, if several workers will always share the partitions, set dedupe.max_ids yourself", most, window, remedies)
}

func shorterWindows(than time.Duration) []time.Duration {
	const h, m = time.Hour, time.Minute
	all := []time.Duration{72 * h, 24 * h, 12 * h, 6 * h, 3 * h, h, 30 * m, 10 * m, m, 10 * time.Second, time.Second}
	return slices.DeleteFunc(all, func(window time.Duration) bool { return window >= than })
}

// idsPerRecord is above 1 for records with several events. It goes by the stored trails, and by the newest records of a few partitions.
// Those that need a Schema Registry show no id here.
func (s *sizing) idsPerRecord(ctx context.Context, d demand, m metric.Input) (float64, error) {
	const mostPartitions, newest, fetchBytes = 4, 200, 1 << 20
	stored, err := storedIDsPerRecord(ctx, s.DB, d.source)
	if err != nil {
		return 0, err
	}
	bounds, err := s.Kafka.Bounds(ctx)
	if err != nil {
		return 0, err
	}
	decoder, err := ingest.NewDecoder([]metric.Definition{{Input: m}})
	if err != nil {
		return 0, err
	}
	var ids, records float64
	for index, sampled := int32(0), 0; int(index) < d.topic.Partitions && sampled < mostPartitions; index++ {
		b := bounds[ingest.Partition{Topic: d.topic.Name, Index: index}]
		if b.Start >= b.Stable {
			continue
		}
		sampled++
		var fetch ingest.Fetch
		from := ingest.Place{Offset: max(b.Start, b.Stable-newest), Epoch: -1}
		if err := s.Kafka.Cursor(d.topic, index, from, fetchBytes).Fetch(ctx, &fetch); err != nil {
			return 0, err
		}
		fetch.Each(from.Offset, func(r *ingest.Record) bool {
			ids, records = ids+float64(len(decoder.Read(r, new(ingest.Hints)).Sightings)), records+1
			return true
		})
	}
	return max(1, stored, ids/math.Max(1, records)), nil
}
