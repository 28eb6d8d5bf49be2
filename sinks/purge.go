package sinks

import (
	"context"
	"fmt"

	"github.com/headcount/headcount/internal/base/revision"
	"github.com/headcount/headcount/internal/calendar"
)

// leftovers is the rows that no view shows any more.
type leftovers struct {
	Discarded []uint64          // revisions, whole
	TakenFrom map[uint64]uint16 // by revision, the first of the days that newer ones have taken
}

func (r *Registry) leftovers() leftovers {
	left := leftovers{Discarded: r.discarded, TakenFrom: map[uint64]uint16{}}
	for _, h := range r.Histories {
		for _, each := range h.Revisions {
			if first, taken := firstDayTaken(h, each); taken && !h.Replaced(each) {
				left.TakenFrom[each.ID] = uint16(first)
			}
		}
	}
	return left
}

func firstDayTaken(h *revision.History, r revision.Revision) (first calendar.Day, taken bool) {
	days, some := h.Days(r)
	if !some {
		return 0, true
	}
	return days.To + 1, days.To < calendar.Last
}

func (l leftovers) digest() string {
	if len(l.Discarded)+len(l.TakenFrom) == 0 {
		return ""
	}
	return fmt.Sprint(idOf(asJSON(l)))
}

// NeedsPurge reports whether rows have gone out of view since the last Purge.
func (r *Registry) NeedsPurge() bool {
	return r.leftovers().digest() != r.entry(bookkeeping, "purged").body
}

// Purge waits for clickhouse.delete_delay, and then starts deleting the rows that no view shows any more.
// It only frees disk, so it may be repeated or left out.
func (s *Store) Purge(ctx context.Context) error {
	// During a delay more rows may go out of view, or a restore may bring some back. So the last look must agree with the one before.
	for waitedFor := ""; ; {
		registry, err := s.Registry(ctx)
		if err != nil {
			return err
		}
		digest := registry.leftovers().digest()
		if digest == waitedFor {
			return s.deleteLeftovers(ctx, registry)
		}
		if err := s.delay.pass(ctx); err != nil {
			return err
		}
		waitedFor = digest
	}
}

func (s *Store) deleteLeftovers(ctx context.Context, registry *Registry) error {
	left := registry.leftovers()
	digest := left.digest()
	if digest == "" {
		return nil
	}
	if err := s.execEverywhere(ctx, "purge", left); err != nil {
		return err
	}
	return s.register(ctx, registry, bookkeeping, "purged", digest)
}
