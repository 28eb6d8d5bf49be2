package propose

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/ingest"
	"github.com/headcount/headcount/internal/format/wire"
	"github.com/headcount/headcount/internal/retry"
)

// These bound the time and memory that a sample takes, whatever the topics hold.
const (
	mostPartitions = 128
	mostBytes      = 32 << 20
	mostHeaders    = 256
	fetchBytes     = 256 << 10
	fetchesAtOnce  = 4
	patience       = 30 * time.Second
)

// Sample is some records of the topics.
type Sample struct {
	Records []ingest.Record // the newest first
	// Failure says why some partitions are missing. It is nil if none is.
	Failure error
}

// tail is the end of one partition.
type tail struct {
	ingest.Bounds
	topic     ingest.Topic
	partition int32
	want      int
	room      int // in bytes

	records []ingest.Record // the newest first
	err     error
}

// Newest reads about so many committed records from the ends of the partitions.
func Newest(ctx context.Context, cfg *config.Config, records int) (Sample, error) {
	client, err := ingest.NewClient(cfg.Kafka)
	if err != nil {
		return Sample{}, err
	}
	defer client.Close()
	var tails []*tail
	err = retry.Within(ctx, cfg.Startup.Timeout, func(ctx context.Context) (err error) {
		tails, err = findTails(ctx, client)
		return err
	})
	if err != nil {
		return Sample{}, err
	}
	tails = share(tails, records)
	readAll(ctx, client, tails)
	var sample Sample
	for _, t := range tails {
		sample.Records = append(sample.Records, t.records...)
		sample.Failure = cmp.Or(sample.Failure, t.err)
	}
	slices.SortStableFunc(sample.Records, func(a, b ingest.Record) int { return cmp.Compare(b.Time, a.Time) })
	if len(sample.Records) == 0 {
		topics := strings.Join(cfg.Kafka.Topics, " or ")
		return sample, cmp.Or(sample.Failure, fmt.Errorf("there is no committed record in %s to learn from; "+
			"run init again once some events have been sent, or correct kafka.topics", topics))
	}
	return sample, ctx.Err()
}

// findTails leaves out the empty partitions.
func findTails(ctx context.Context, client *ingest.Client) (tails []*tail, _ error) {
	topics, err := client.Topics(ctx)
	if err != nil {
		return nil, err
	}
	bounds, err := client.Bounds(ctx)
	for _, topic := range topics {
		for partition := range int32(topic.Partitions) {
			if b := bounds[ingest.Partition{Topic: topic.Name, Index: partition}]; b.Stable > b.Start {
				tails = append(tails, &tail{Bounds: b, topic: topic, partition: partition})
			}
		}
	}
	return tails, err
}

// share chooses the partitions to read, and divides the records and bytes among them.
func share(tails []*tail, records int) []*tail {
	// The topics take turns, so that one with many partitions crowds out no other.
	slices.SortStableFunc(tails, func(a, b *tail) int { return cmp.Compare(a.partition, b.partition) })
	tails = tails[:min(len(tails), mostPartitions, records)]
	// The short ones come first, so that what they lack goes to the rest.
	slices.SortStableFunc(tails, func(a, b *tail) int { return cmp.Compare(a.Stable-a.Start, b.Stable-b.Start) })
	for i, t := range tails {
		t.want = int(min(t.Stable-t.Start, int64(records/(len(tails)-i))))
		t.room = mostBytes / len(tails)
		records -= t.want
	}
	return tails
}

func readAll(ctx context.Context, client *ingest.Client, tails []*tail) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var group errgroup.Group
	group.SetLimit(fetchesAtOnce)
	var held atomic.Int64 // as each partition may pass its room by a record, and that may be huge
	for _, t := range tails {
		group.Go(func() error {
			if held.Load() > mostBytes {
				return nil
			}
			room := t.room
			t.err = t.read(ctx, client)
			held.Add(int64(room - t.room))
			return nil
		})
	}
	_ = group.Wait()
}

// read goes back in ever longer steps, as aborted records and transaction markers take offsets too.
func (t *tail) read(ctx context.Context, client *ingest.Client) error {
	for to, step := t.Stable, int64(t.want); to > t.Start && t.want > 0 && t.room > 0; step *= 4 {
		from := max(t.Start, to-step)
		err := t.readBetween(ctx, client, from, to)
		if errors.Is(err, ingest.ErrMoved) { // the rest has just expired
			return nil
		}
		if err != nil {
			return err
		}
		to = from
	}
	return nil
}

// readBetween takes the last records between two offsets: as many as are still wanted, and at most one past the room.
func (t *tail) readBetween(ctx context.Context, client *ingest.Client, from, to int64) (err error) {
	var last []ingest.Record
	keep := func(r *ingest.Record) bool {
		if r.Offset >= to {
			return false
		}
		last = append(last, clone(r))
		t.room -= size(last[len(last)-1])
		for len(last) > t.want || t.room+size(last[0]) <= 0 {
			t.room += size(last[0])
			last[0] = ingest.Record{}
			last = last[1:]
		}
		return true
	}
	cursor := client.Cursor(t.topic, t.partition, ingest.Place{Offset: from, Epoch: -1}, fetchBytes)
	var fetched ingest.Fetch
	for from < to {
		if err = fetch(ctx, cursor, &fetched); err != nil {
			break
		}
		fetched.Each(from, keep)
		from = fetched.Next().Offset
	}
	slices.Reverse(last)
	t.records = append(t.records, last...)
	t.want -= len(last)
	return err
}

func fetch(ctx context.Context, cursor *ingest.Cursor, into *ingest.Fetch) error {
	return retry.Do(ctx, func(error) {}, func() error {
		err := cursor.Fetch(ctx, into)
		if errors.Is(err, ingest.ErrMoved) || errors.As(err, new(ingest.Truncation)) {
			return retry.Refuse("%w", err)
		}
		return err
	})
}

func size(r ingest.Record) int { return len(r.Key) + len(r.Value) + len(r.Headers) }

func clone(r *ingest.Record) ingest.Record {
	kept := ingest.Record{Topic: r.Topic, Offset: r.Offset, Time: r.Time, Key: bytes.Clone(r.Key), Value: bytes.Clone(r.Value)}
	headers := 0
	for name, content := range wire.Headers(r.Headers) {
		if headers == mostHeaders {
			break
		}
		kept.AddHeader(string(name), content)
		headers++
	}
	return kept
}
