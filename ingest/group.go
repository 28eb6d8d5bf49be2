package ingest

import (
	"context"

	"github.com/headcount/headcount/ingest/internal/group"
)

// Membership is a place in the consumer group, until the next rebalance. The group only says who is there: members share out
// the partitions themselves, as only they can tell which of the others count into the same database.
type Membership struct {
	// Members has the metadata with which each has joined, in an order that all members see alike.
	Members []string

	generation *group.Generation
}

// Commit tells the group how far each partition is checkpointed. Only lag tools read it.
func (m Membership) Commit(next map[Partition]int64) error {
	offsets := map[string]map[int32]int64{}
	for p, offset := range next {
		if offsets[p.Topic] == nil {
			offsets[p.Topic] = map[int32]int64{}
		}
		offsets[p.Topic][p.Index] = offset
	}
	return m.generation.Commit(offsets)
}

// Join calls work for each generation of the group, with a context that ends with it. When work returns nil the member rejoins.
// Before each join it asks for the metadata to join with. Failures to join go to failed, and are retried.
func (c *Client) Join(ctx context.Context, metadata func(context.Context) (string, error), failed func(error),
	work func(context.Context, Membership) error) error {
	return group.Run(ctx, c.conn, c.cfg, group.Member{
		Metadata: metadata,
		Failed:   failed,
		Work:     func(ctx context.Context, g *group.Generation) error { return work(ctx, Membership{g.Members, g}) },
	})
}
