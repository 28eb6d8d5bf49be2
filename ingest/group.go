package ingest

import (
	"cmp"
	"context"
	"slices"

	"github.com/headcount/headcount/ingest/internal/group"
)

// Assignment is this member's share of the partitions, until the next rebalance.
type Assignment struct {
	Partitions []Partition
	// Cards has what each member of the group showed as it joined, in an order that all members see alike.
	Cards []string

	generation *group.Generation
}

// Commit tells the group how far each partition is checkpointed. Only lag tools read it.
func (a Assignment) Commit(next map[Partition]int64) error {
	offsets := map[string]map[int32]int64{}
	for p, offset := range next {
		if offsets[p.Topic] == nil {
			offsets[p.Topic] = map[int32]int64{}
		}
		offsets[p.Topic][p.Index] = offset
	}
	return a.generation.Commit(offsets)
}

// Consume joins the group and calls work for each assignment, with a context that ends when it is
// revoked. When work returns nil the member rejoins. Failures to join go to failed, and are retried.
func (c *Client) Consume(ctx context.Context, failed func(error), work func(context.Context, Assignment) error) error {
	return c.ConsumeAs(ctx, nil, failed, work)
}

// ConsumeAs is Consume for a member that shows the others a card, which is asked for before each join.
func (c *Client) ConsumeAs(ctx context.Context, card func(context.Context) (string, error), failed func(error),
	work func(context.Context, Assignment) error) error {
	return group.Run(ctx, c.conn, c.cfg, group.Member{
		Card:   card,
		Failed: failed,
		Work:   func(ctx context.Context, g *group.Generation) error { return work(ctx, assignment(g)) },
	})
}

func assignment(generation *group.Generation) Assignment {
	a := Assignment{Cards: generation.Cards, generation: generation}
	for _, topic := range generation.Assigned {
		for _, index := range topic.Partitions {
			a.Partitions = append(a.Partitions, Partition{topic.Topic, index})
		}
	}
	slices.SortFunc(a.Partitions, func(a, b Partition) int {
		return cmp.Or(cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.Index, b.Index))
	})
	return a
}
