package ingest

import (
	"context"
	"time"

	"github.com/headcount/headcount/internal/servers/kafkaconn"
)

const (
	// stepsPerWindow is how many of the windows that Busiest tries begin within the length of one.
	stepsPerWindow = 16
	// mostLookups bounds the requests, which go to the newest records first. That is enough for thirty busy windows.
	mostLookups = 512
)

// Busiest returns the most records that a partition of a topic holds within a window, by their Kafka times. It counts offsets,
// and never scales a shorter time up. If no window has more than a number that the caller gives, it returns that.
func (c *Client) Busiest(ctx context.Context, topic string, window time.Duration, above int64) (int64, error) {
	bounds, err := c.Bounds(ctx)
	if err != nil {
		return 0, err
	}
	t := &traffic{client: c, topic: topic, bounds: bounds, step: max(1, window.Milliseconds()/stepsPerWindow),
		offsets: map[int64]map[int32]int64{}, most: above}
	t.steps = window.Milliseconds() / t.step
	err = t.search(ctx, 0, time.Now().AddDate(1, 0, 0).UnixMilli()/t.step) // a producer's clock may be ahead
	return t.most, c.conn.Explain(err)
}

// traffic is one search for a topic's busiest window. Its times are numbers of steps since 1970.
type traffic struct {
	client      *Client
	topic       string
	bounds      map[Partition]Bounds
	step, steps int64                     // the milliseconds of one, and how many make a window
	offsets     map[int64]map[int32]int64 // by time and partition
	most        int64
}

// search tries the windows that begin from one time to another, unless all of them together hold no more than the best so far.
func (t *traffic) search(ctx context.Context, first, last int64) error {
	if len(t.offsets) >= mostLookups {
		return nil
	}
	held, err := t.held(ctx, first, last+t.steps)
	if err != nil || held <= t.most {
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
func (t *traffic) held(ctx context.Context, from, to int64) (most int64, _ error) {
	firsts, err := t.offsetsAt(ctx, from)
	if err != nil {
		return 0, err
	}
	ends, err := t.offsetsAt(ctx, to)
	for partition, first := range firsts {
		most = max(most, ends[partition]-first)
	}
	return most, err
}

func (t *traffic) offsetsAt(ctx context.Context, when int64) (map[int32]int64, error) {
	if known := t.offsets[when]; known != nil {
		return known, nil
	}
	offsets, err := t.client.conn.OffsetsAt(ctx, t.topic, when*t.step)
	for partition, offset := range offsets {
		if end := t.bounds[Partition{t.topic, partition}].End; offset == kafkaconn.NoRecord || offset > end {
			offsets[partition] = end
		}
	}
	t.offsets[when] = offsets
	return offsets, err
}
