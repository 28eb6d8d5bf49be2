package update

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/headcount/headcount/internal/erasure"
	"github.com/headcount/headcount/internal/registry"
	"github.com/headcount/headcount/internal/rollup"
	"github.com/headcount/headcount/sinks"
)

// Leg is how far a pending revision has got in one partition, in offsets.
type Leg struct {
	Start, Reached int64
	// Goal is the further of the log's end when the revision was made, and the current revision's checkpoint.
	Goal int64
	// Missed says that records which it needs were gone before it read them.
	Missed bool
}

// Progress has a leg for each partition.
type Progress []Leg

// Left returns how many offsets are still to be read, and how many there are in all.
func (p Progress) Left() (left, all int64) {
	for _, r := range p {
		left += max(0, r.Goal-r.Reached)
		all += max(0, r.Goal-r.Start)
	}
	return left, all
}

const missedRecords = "records of its days expired, were compacted, were cut off or were retired before they were read; " +
	"with --force, the next try goes live without them"

// hasMissedRecords reports whether the last revision failed for that reason, which no command can always foresee.
func hasMissedRecords(h *registry.History) bool {
	last := h.Revisions[len(h.Revisions)-1]
	return !last.Live && last.Failure == missedRecords
}

// failure says why a pending revision would show figures that are too low, or nothing if it would not.
func failure(h *registry.History, r registry.Revision, p Progress) string {
	switch {
	case h.Closed > max(r.From, r.Closed):
		return fmt.Sprintf("retention closed the days before %v first", h.Closed)
	case !r.Forced && slices.ContainsFunc(p, func(leg Leg) bool { return leg.Missed }):
		return missedRecords
	}
	return ""
}

// Store is what Advance needs of a database.
type Store interface {
	Histories(context.Context) ([]*registry.History, error)
	Progress(context.Context, *registry.History, registry.Revision) (Progress, error)
	// RollUp gives pending revisions rollups, if the live ones have any.
	RollUp(ctx context.Context, ids []uint64) error
	GoLive(ctx context.Context, ids []uint64) error
	Fail(ctx context.Context, id uint64, reason string) error
}

// pending is a revision on its way to life.
type pending struct {
	registry.Revision
	of *registry.History
}

// Advance makes live each update whose revisions have all caught up, and fails those that never can. Any number may run at once.
func Advance(ctx context.Context, store Store) error {
	histories, err := store.Histories(ctx)
	if err != nil {
		return err
	}
	updates := map[uint64][]pending{}
	for _, h := range histories {
		for _, r := range h.Revisions {
			if h.Pending(r) {
				updates[r.Update] = append(updates[r.Update], pending{r, h})
			}
		}
	}
	for _, number := range slices.Sorted(maps.Keys(updates)) {
		if err := advance(ctx, store, updates[number]); err != nil {
			return err
		}
	}
	return nil
}

func advance(ctx context.Context, store Store, update []pending) error {
	var behind int64
	for _, p := range update {
		progress, err := store.Progress(ctx, p.of, p.Revision)
		if err != nil {
			return err
		}
		if reason := failure(p.of, p.Revision, progress); reason != "" {
			return fail(ctx, store, update, p.of.Name+": "+reason)
		}
		left, _ := progress.Left()
		behind += left
	}
	if behind > 0 {
		return nil
	}
	var ids []uint64
	for _, p := range update {
		ids = append(ids, p.ID)
	}
	if err := store.RollUp(ctx, ids); err != nil {
		return err
	}
	return store.GoLive(ctx, ids)
}

func fail(ctx context.Context, store Store, update []pending, reason string) error {
	for _, p := range update {
		if err := store.Fail(ctx, p.ID, reason); err != nil {
			return err
		}
	}
	return nil
}

// GoLive makes live the pending revisions that have caught up.
func (u Updater) GoLive(ctx context.Context) error {
	sweeper := erasure.Sweeper{DB: u.DB, Secret: u.Config.IDSecret, Log: u.Log.Logger}
	return Advance(ctx, &advancement{db: u.DB, sweeper: sweeper, today: uint16(u.Config.Days.Today())})
}

// advancement is ClickHouse, as one call of Advance sees it.
type advancement struct {
	db      *sinks.DB
	sweeper erasure.Sweeper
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
	return rollup.Refresh(ctx, a.db, a.today, func(claim registry.Claim) bool { return slices.Contains(ids, claim.ID) })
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
	if err := a.takeOver(ctx, ids); err != nil {
		return err
	}
	return registry.SetLive(ctx, a.db, ticket, ids)
}

func (a *advancement) Fail(ctx context.Context, id uint64, reason string) error {
	return registry.SetFailed(ctx, a.db, id, reason)
}
