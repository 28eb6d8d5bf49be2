package ingest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headcount/headcount/internal/retry"
)

// A feed that has caught up lets records gather, as a fetch has a cost of its own.
const caughtUpPause = 100 * time.Millisecond

// feed fetches the partitions that one broker serves.
type feed struct {
	*reading
	name     feedName
	arrivals chan *tracked
	cursors  []*tracked // those that have waited longest for records come first
}

func (f *feed) run(ctx context.Context) error {
	for ctx.Err() == nil {
		if err := f.admit(ctx); err != nil {
			return err
		}
		if len(f.cursors) == 0 {
			continue
		}
		if err := f.fetch(ctx); err != nil {
			return err
		}
		if !slices.ContainsFunc(f.cursors, func(c *tracked) bool { return c.alone || c.place.Offset < c.end }) {
			retry.Sleep(ctx, caughtUpPause)
		}
	}
	return nil
}

// admit checks the logs of the cursors that have arrived. It waits for one if the feed has none.
func (f *feed) admit(ctx context.Context) error {
	var arrived []*tracked
	if len(f.cursors) == 0 {
		select {
		case c := <-f.arrivals:
			arrived = append(arrived, c)
		case <-ctx.Done():
		}
	}
	arrived = append(arrived, waiting(f.arrivals)...)
	for i, c := range arrived {
		err := c.checkLog(ctx)
		switch {
		case err == nil:
			f.cursors = append(f.cursors, c)
		case errors.As(err, new(kafka.Error)), errors.As(err, new(Truncation)):
			if err := f.fail(ctx, c, err); err != nil {
				return err
			}
		default: // the broker itself has failed, and each of the rest would wait for that again
			return f.failAll(ctx, arrived[i:], err)
		}
	}
	return nil
}

func (f *feed) failAll(ctx context.Context, cursors []*tracked, cause error) error {
	for _, c := range cursors {
		if err := f.fail(ctx, c, cause); err != nil {
			return err
		}
	}
	return nil
}

// fetch makes one request, and delivers its response.
func (f *feed) fetch(ctx context.Context) error {
	asked, others := f.cursors, []*tracked(nil)
	if i := slices.IndexFunc(asked, func(c *tracked) bool { return c.alone }); i >= 0 {
		asked, others = asked[i:i+1], slices.Concat(asked[:i], asked[i+1:])
	}
	cursors := make([]*Cursor, len(asked))
	for i, c := range asked {
		cursors[i] = c.Cursor
	}
	d := &Delivery{lease: &lease{memory: f.Memory}}
	answers, err := cursors[0].client.fetch(ctx, cursors, f.Bytes, d.lease.room)
	if err != nil {
		starved := d.lease.end(false)
		switch tooLarge := errors.As(err, new(TooLarge)); {
		case tooLarge && len(asked) > 1: // asking for each by itself shows whose batch it is
			for _, c := range asked {
				c.alone = true
			}
			return nil
		case tooLarge:
			err = fmt.Errorf("the batch at offset %d: %w", cursors[0].place.Offset, err)
		case starved: // the counting is slow or stalled, which is no fault of Kafka's
			return nil
		}
		f.cursors = others
		return f.failAll(ctx, asked, err)
	}
	sound, failures := f.load(d, asked, answers)
	f.cursors = slices.Concat(others, sound)
	// Before a cursor goes to another feed, or that one's records could overtake these.
	f.deliver(ctx, d)
	f.passOn()
	for c, cause := range failures {
		if err := f.fail(ctx, c, cause); err != nil {
			return err
		}
	}
	return nil
}

// load moves the cursors past their answers. Of those that did not fail, the ones that moved come last.
func (f *feed) load(d *Delivery, asked []*tracked, answers []*kmsg.FetchResponseTopicPartition) ([]*tracked, map[*tracked]error) {
	lastAnswered := len(answers) - 1
	for lastAnswered >= 0 && answers[lastAnswered] == nil {
		lastAnswered--
	}
	var stayed, moved []*tracked
	failures := map[*tracked]error{}
	for i, c := range asked {
		c.alone = len(asked) > 1 && i == lastAnswered && lacksAborts(answers[i])
		if c.alone || answers[i] == nil {
			stayed = append(stayed, c)
			continue
		}
		place, end, part := c.place, c.end, Part{Cursor: c.index}
		if err := c.advance(answers[i], &part.Fetch); err != nil {
			failures[c] = err
			continue
		}
		if c.pause > 0 {
			c.pause = 0
			f.Recovered(c.at())
		}
		if c.place != place || c.end != end {
			d.Parts = append(d.Parts, part)
		}
		if c.place != place {
			moved = append(moved, c)
		} else {
			stayed = append(stayed, c)
		}
	}
	return append(stayed, moved...), failures
}

// passOn gives up the cursors that have begun or ended a detour.
func (f *feed) passOn() {
	kept := f.cursors[:0]
	for _, c := range f.cursors {
		if c.feedName() == f.name {
			kept = append(kept, c)
		} else {
			c.leader = nil
			f.lost <- c
		}
	}
	f.cursors = kept
}

func (f *feed) deliver(ctx context.Context, d *Delivery) {
	if len(d.Parts) == 0 {
		d.Release()
		return
	}
	select {
	case f.out <- d:
	case <-ctx.Done():
		d.Release()
	}
}
