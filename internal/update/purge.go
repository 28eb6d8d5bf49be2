package update

import (
	"context"
	"embed"
	"fmt"
	"log/slog"
	"slices"

	"github.com/headcount/headcount/internal/calendar"
	"github.com/headcount/headcount/internal/kinds"
	"github.com/headcount/headcount/internal/metric"
	"github.com/headcount/headcount/internal/registry"
	"github.com/headcount/headcount/sinks"
)

//go:embed *.sql
var files embed.FS

var sql = sinks.NewQueries(files)

// leftovers is the rows that no view shows any more.
type leftovers struct {
	Discarded []uint64          // revisions, whole
	TakenFrom map[uint64]uint16 // by revision, the first of the days that newer ones have taken
	// Copied are the revisions of sets and lists whose rows a newer one has taken over.
	Copied []uint64 `json:",omitempty"`
}

func leftoversOf(r *registry.Registry) leftovers {
	left := leftovers{Discarded: r.Discarded, TakenFrom: map[uint64]uint16{}}
	for _, h := range r.Histories {
		for _, each := range h.Revisions {
			if first, taken := firstDayTaken(h, each); taken && !h.Replaced(each) {
				left.TakenFrom[each.ID] = uint16(first)
			}
			if h.Respelled(each) && !kinds.Named(each.Definition.Kind).Daily() {
				left.Copied = append(left.Copied, each.ID)
			}
		}
	}
	slices.Sort(left.Copied)
	return left
}

func firstDayTaken(h *registry.History, r registry.Revision) (first calendar.Day, taken bool) {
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
	return fmt.Sprint(sinks.Digest(metric.JSON(l)))
}

// NeedsPurge reports whether rows have gone out of view since the last Purge.
func NeedsPurge(r *registry.Registry) bool {
	return leftoversOf(r).digest() != r.Entry(registry.Bookkeeping, "purged").Body
}

// Purge waits for clickhouse.delete_delay, and then starts deleting the rows that no view shows any more.
// It only frees disk, so it may be repeated or left out.
func Purge(ctx context.Context, db *sinks.DB, log *slog.Logger) error {
	log.Info("the rows that no view shows any more are deleted once clickhouse.delete_delay has passed")
	if err := purgeAfterDelay(ctx, db); err != nil {
		return fmt.Errorf("the old rows are out of view, but their deletion is left to a worker: %w", err)
	}
	return nil
}

func purgeAfterDelay(ctx context.Context, db *sinks.DB) error {
	// During a delay more rows may go out of view, or a restore may bring some back. So the last look must agree with the one before.
	for waitedFor := ""; ; {
		seen, err := registry.Read(ctx, db)
		if err != nil {
			return err
		}
		digest := leftoversOf(seen).digest()
		if digest == waitedFor {
			return PurgeNow(ctx, db, seen)
		}
		db.Delay(ctx)
		waitedFor = digest
	}
}

// PurgeNow does not wait, which is safe only where no reader has seen the rows.
func PurgeNow(ctx context.Context, db *sinks.DB, seen *registry.Registry) error {
	left := leftoversOf(seen)
	digest := left.digest()
	if digest == "" {
		return nil
	}
	if err := db.ExecEverywhere(ctx, sql.Of("purge", left)); err != nil {
		return err
	}
	return seen.Put(ctx, db, registry.Bookkeeping, "purged", digest)
}
