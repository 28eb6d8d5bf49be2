package ingest

import (
	"context"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
	"golang.org/x/sync/errgroup"

	"github.com/headcount/headcount/internal/retry"
)

// The pause before a partition that fails is tried again doubles from one of these to the other.
const (
	leastPause = 50 * time.Millisecond
	mostPause  = 3 * time.Second
)

// gatherPause lets the partitions that failed together share one lookup of their leaders.
const gatherPause = 10 * time.Millisecond

// Reader fetches for many cursors of one Client, with one request at a time to each broker.
// Cursors of the same partition cannot share a request, so they add one.
type Reader struct {
	Cursors []*Cursor
	Bytes   int    // about how much one request asks for
	Memory  Memory // for the responses
	// Failed hears of each failure to fetch. If it returns nil the partition is tried again, while the others go on.
	Failed func(Partition, error) error
	// Recovered hears that a partition which had failed was fetched.
	Recovered func(Partition)
}

// Delivery is one response. Release it once its records have been read.
type Delivery struct {
	Parts []Part
	lease *lease
}

// Part is what a response has for one cursor: records, or only a new end.
type Part struct {
	Cursor int // an index into Reader.Cursors
	Fetch
}

// Release gives back the memory.
func (d *Delivery) Release() {
	clear(d.Parts)
	d.lease.end(true)
}

// tracked is a cursor that belongs to one goroutine at a time: to Run's while it has no leader, and then to a feed's.
type tracked struct {
	*Cursor
	index int
	turn  int           // how many cursors before it read the same partition
	pause time.Duration // after its last failure, or 0 if it has been fetched since
}

// feedName has a turn, as a request may name a partition only once.
type feedName struct {
	server
	turn int
}

func (c *tracked) feedName() feedName { return feedName{c.server(), c.turn} }

// reading is one call of Run.
type reading struct {
	*Reader
	out   chan<- *Delivery
	lost  chan *tracked // those that need a feed
	group *errgroup.Group
	feeds map[feedName]*feed
}

// Run delivers each cursor's records in order, until ctx ends or Failed returns an error.
func (r *Reader) Run(ctx context.Context, out chan<- *Delivery) error {
	group, ctx := errgroup.WithContext(ctx)
	run := &reading{Reader: r, out: out, lost: make(chan *tracked, len(r.Cursors)), group: group, feeds: map[feedName]*feed{}}
	turns := map[Partition]int{}
	for i, c := range r.Cursors {
		c.end = -1 // so that its first answer is delivered
		run.lost <- &tracked{Cursor: c, index: i, turn: turns[c.at()]}
		turns[c.at()]++
	}
	group.Go(func() error { return run.route(ctx) })
	return group.Wait()
}

// route gives the lost cursors to their servers' feeds.
func (r *reading) route(ctx context.Context) error {
	for {
		var first *tracked
		select {
		case first = <-r.lost:
		case <-ctx.Done():
			return nil
		}
		retry.Sleep(ctx, gatherPause)
		if err := r.locate(ctx, append(waiting(r.lost), first)); err != nil {
			return err
		}
	}
}

// waiting empties a channel that only the caller receives from.
func waiting(queue chan *tracked) (all []*tracked) {
	for range len(queue) {
		all = append(all, <-queue)
	}
	return all
}

func (r *reading) locate(ctx context.Context, cursors []*tracked) error {
	type description struct {
		meta kmsg.MetadataResponseTopic
		err  error
	}
	topics := map[string]description{}
	for _, c := range cursors {
		d, described := topics[c.topic.Name]
		if !described {
			d.meta, d.err = c.client.conn.Describe(ctx, c.topic.Name)
			topics[c.topic.Name] = d
		}
		if d.err == nil {
			d.err = c.locate(d.meta)
		}
		if d.err == nil {
			r.feedFor(ctx, c).arrivals <- c
		} else if err := r.fail(ctx, c, d.err); err != nil {
			return err
		}
	}
	return nil
}

func (r *reading) feedFor(ctx context.Context, c *tracked) *feed {
	name := c.feedName()
	if r.feeds[name] == nil {
		f := &feed{reading: r, name: name, arrivals: make(chan *tracked, len(r.Cursors))}
		r.feeds[name] = f
		r.group.Go(func() error { return f.run(ctx) })
	}
	return r.feeds[name]
}

// fail hands a cursor back to route, unless the reading must end.
func (r *reading) fail(ctx context.Context, c *tracked, err error) error {
	err = c.explain(ctx, err)
	if ctx.Err() != nil {
		return nil
	}
	if err := r.Failed(c.at(), err); err != nil {
		return err
	}
	c.pause = min(max(leastPause, 2*c.pause), mostPause)
	time.AfterFunc(c.pause, func() { r.lost <- c }) // which has room for every cursor
	return nil
}
