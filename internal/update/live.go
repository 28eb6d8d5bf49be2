package update

import (
	"context"
	"slices"

	"github.com/headcount/headcount/internal/registry"
	"github.com/headcount/headcount/internal/rollup"
	"github.com/headcount/headcount/sinks"
)

// GoLive makes live the pending revisions that have caught up. Today is for their rollups.
func GoLive(ctx context.Context, db *sinks.DB, today uint16) error {
	return Advance(ctx, &advancement{db: db, today: today})
}

// advancement is ClickHouse, as one call of Advance sees it.
type advancement struct {
	db      *sinks.DB
	today   uint16
	seen    *registry.Registry
	catchup *catchup // nil until it is needed
}

func (a *advancement) Histories(ctx context.Context) (all []*registry.History, err error) {
	if a.seen, err = registry.Read(ctx, a.db); err != nil {
		return nil, err
	}
	for _, h := range a.seen.Histories {
		if !a.seen.Retired[h.ID()] {
			all = append(all, h)
		}
	}
	return all, nil
}

func (a *advancement) Progress(ctx context.Context, h *registry.History, r registry.Revision) (_ Progress, err error) {
	if a.catchup == nil {
		if a.catchup, err = readCatchup(ctx, a.db, a.seen); err != nil {
			return nil, err
		}
	}
	return a.catchup.Of(h, r), nil
}

func (a *advancement) RollUp(ctx context.Context, ids []uint64) error {
	return rollup.Refresh(ctx, a.db, a.today, func(o registry.Claim) bool { return slices.Contains(ids, o.ID) })
}

// GoLive has a ticket that also vouches for one of the checkpoints that it rests on.
func (a *advancement) GoLive(ctx context.Context, ids []uint64) error {
	ticket, err := a.db.NewTicket(ctx)
	if err != nil {
		return err
	}
	for _, c := range a.catchup.checkpoints {
		if c.Metric == ids[0] && c.Position > ticket.Last.Position {
			ticket.Last = c
		}
	}
	return registry.SetLive(ctx, a.db, ticket, ids)
}

func (a *advancement) Fail(ctx context.Context, id uint64, reason string) error {
	return registry.SetFailed(ctx, a.db, id, reason)
}
