package ingest

import (
	"context"
	"slices"
	"time"

	"github.com/headcount/headcount/internal/servers/kafkaconn"
)

const (
	// stepsPerWindow is how many of the windows that Busiest tries begin within the length of one.
	stepsPerWindow = 16
	// mostLookups bounds the requests, which go to the newest records first. That is enough for thirty busy windows.
	mostLookups = 512
	// mostSampled bounds the windows that are checked against their records' own times. The largest come first.
	mostSampled = 16
)

// Busiest returns the most records that a partition of a topic holds within a window, by their Kafka times. It counts offsets,
// and never scales a shorter time up. If no window has more than a number that the caller gives, it returns that.
func (c *Client) Busiest(ctx context.Context, topic Topic, window time.Duration, above int64) (int64, error) {
	bounds, err := c.Bounds(ctx)
	if err != nil {
		return 0, err
	}
	t := &traffic{client: c, topic: topic.Name, bounds: bounds, step: max(1, window.Milliseconds()/stepsPerWindow),
		offsets: map[int64]map[int32]int64{}}
	t.steps = window.Milliseconds() / t.step
	last := time.Now().AddDate(1, 0, 0).UnixMilli() / t.step // a producer's clock may be ahead
	for range mostSampled {
		t.most = candidate{records: above}
		if err := t.search(ctx, 0, last); err != nil || t.most.records == above {
			return above, c.conn.Explain(err)
		}
		// Kafka answers with the first record at or after a time.
		// So one that is dated ahead seems to share a window with all that follow it.
		sampled, err := c.busiestBySamples(ctx, topic, t.most.span, window)
		if err != nil || sampled >= t.most.records/2 {
			return t.most.records, err
		}
		above = max(above, sampled)
		t.sampled = append(t.sampled, t.most.span)
	}
	return above, nil
}

// candidate is what a partition holds between two times.
type candidate struct {
	span    span
	records int64 // less those that were sampled
}

// span is some offsets of a partition.
type span struct {
	partition  int32
	first, end int64
}

func (s span) records() int64 { return s.end - s.first }

// shared counts the records that two spans have in common.
func (s span) shared(other span) int64 {
	if s.partition != other.partition {
		return 0
	}
	return max(0, min(s.end, other.end)-max(s.first, other.first))
}

// busiestBySamples returns about how many of some records are within one window, by the times of a few at even steps.
func (c *Client) busiestBySamples(ctx context.Context, topic Topic, of span, window time.Duration) (int64, error) {
	const samples, fetchBytes = 64, 16 << 10
	var times []int64
	stride := max(1, of.records()/samples)
	for offset := of.first; offset < of.end; offset += stride {
		var fetch Fetch
		if err := c.Cursor(topic, of.partition, Place{Offset: offset, Epoch: -1}, fetchBytes).Fetch(ctx, &fetch); err != nil {
			return 0, err
		}
		fetch.Each(offset, func(r *Record) bool {
			times = append(times, r.Time)
			return false
		})
	}
	if len(times) == 0 {
		return of.records(), nil
	}
	return int64(stepsWithin(times, window.Milliseconds()) * float64(of.records()) / float64(len(times))), nil
}

// stepsWithin returns the most steps from one of some times to the next that a window has. The last may be a part of one.
func stepsWithin(times []int64, window int64) (most float64) {
	slices.Sort(times)
	for first, start := range times {
		after, _ := slices.BinarySearch(times, start+window+1)
		steps := float64(after - first)
		if after < len(times) {
			steps -= float64(times[after]-start-window) / float64(times[after]-times[after-1])
		}
		most = max(most, steps)
	}
	return most
}

// traffic is one search for a topic's busiest window. Its times are numbers of steps since 1970.
type traffic struct {
	client      *Client
	topic       string
	bounds      map[Partition]Bounds
	step, steps int64                     // the milliseconds of one, and how many make a window
	offsets     map[int64]map[int32]int64 // by time and partition
	sampled     []span                    // whose records proved to be of many windows
	most        candidate
}

// search tries the windows that begin from one time to another, unless all of them together hold no more than the best so far.
func (t *traffic) search(ctx context.Context, first, last int64) error {
	known := t.offsets[first] != nil && t.offsets[last+t.steps] != nil
	if !known && len(t.offsets) >= mostLookups {
		return nil
	}
	held, err := t.held(ctx, first, last+t.steps)
	if err != nil || held.records <= t.most.records {
		return err
	}
	if first == last {
		t.most = held
		return nil
	}
	middle := first + (last-first)/2
	if err := t.search(ctx, middle+1, last); err != nil {
		return err
	}
	return t.search(ctx, first, middle)
}

// held returns the most records that a partition has from one time up to another.
func (t *traffic) held(ctx context.Context, from, to int64) (most candidate, _ error) {
	firsts, err := t.offsetsAt(ctx, from)
	if err != nil {
		return most, err
	}
	ends, err := t.offsetsAt(ctx, to)
	for partition, first := range firsts {
		own := span{partition, first, ends[partition]}
		records := own.records()
		for _, s := range t.sampled {
			records -= own.shared(s)
		}
		if records > most.records {
			most = candidate{own, records}
		}
	}
	return most, err
}

func (t *traffic) offsetsAt(ctx context.Context, when int64) (map[int32]int64, error) {
	if known := t.offsets[when]; known != nil {
		return known, nil
	}
	mark := kafkaconn.At(when * t.step)
	found, err := t.client.conn.Offsets(ctx, t.topic, mark)
	offsets := found[mark]
	for partition, offset := range offsets {
		if end := t.bounds[Partition{t.topic, partition}].End; offset == kafkaconn.NoRecord || offset > end {
			offsets[partition] = end
		}
	}
	t.offsets[when] = offsets
	return offsets, err
}
