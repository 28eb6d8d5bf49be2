package query

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/maypok86/otter/v2"

	"github.com/headcount/headcount/internal/calendar"
	"github.com/headcount/headcount/internal/health"
)

// sized is a value that knows about how much memory it takes.
type sized interface{ Bytes() int }

// keeper holds results for a while, by name.
type keeper struct {
	cache *otter.Cache[string, sized]
	room  int // in bytes
}

func newKeeper(life time.Duration, room int) *keeper {
	const overhead = 200
	return &keeper{room: room, cache: otter.Must(&otter.Options[string, sized]{
		MaximumWeight:    uint64(room),
		Weigher:          func(name string, v sized) uint32 { return uint32(overhead + len(name) + v.Bytes()) },
		ExpiryCalculator: otter.ExpiryWriting[string, sized](life),
		Logger:           &otter.NoopLogger{},
	})}
}

func peek[T sized](k *keeper, name string) (T, bool) {
	held, _ := k.cache.GetIfPresent(name)
	result, found := held.(T)
	return result, found
}

// keep returns what it holds, or loads it once for all who ask meanwhile. An error is not kept.
func keep[T sized](ctx context.Context, k *keeper, name string, load func(context.Context) (T, error)) (none T, _ error) {
	loader := otter.LoaderFunc[string, sized](func(ctx context.Context, _ string) (sized, error) { return load(ctx) })
	for {
		held, err := k.cache.Get(ctx, name, loader)
		if err == nil {
			return held.(T), nil
		}
		if loaderLeft := errors.Is(err, context.Canceled) && ctx.Err() == nil; !loaderLeft {
			return none, err
		}
	}
}

// facts are what a request is checked against.
type facts interface {
	Stored(ctx context.Context, metric string) (Stored, error)
	Days(ctx context.Context, metric string) ([]calendar.Day, error)
	DaysWithoutIDs(ctx context.Context, metric, site string) ([]calendar.Day, error)
	Problems(ctx context.Context) []health.Problem
}

// keptFacts are those of one version of the registry.
type keptFacts struct {
	*Service
	version uint64
}

func (f keptFacts) Stored(ctx context.Context, metric string) (Stored, error) {
	load := func(ctx context.Context) (Stored, error) {
		all, err := f.db.readStored(ctx)
		if err != nil {
			return all, err
		}
		return all, f.confirm(ctx, f.version)
	}
	all, err := keep(ctx, f.kept, fmt.Sprint("stored ", f.version), forAll(load))
	return all.of(metric), err
}

func (f keptFacts) Problems(ctx context.Context) []health.Problem { return f.Health.Problems(ctx) }

type dayList []calendar.Day

func (days dayList) Bytes() int { return 2 * len(days) }

func (f keptFacts) Days(ctx context.Context, metric string) ([]calendar.Day, error) {
	load := func(ctx context.Context) (dayList, error) { return f.db.Days(ctx, metric) }
	return keep(ctx, f.kept, fmt.Sprint("days ", f.version, " ", metric), forAll(load))
}

func (f keptFacts) DaysWithoutIDs(ctx context.Context, metric, site string) ([]calendar.Day, error) {
	load := func(ctx context.Context) (dayList, error) { return f.db.DaysWithoutIDs(ctx, metric, site) }
	return keep(ctx, f.kept, fmt.Sprintf("days without ids %d %s %q", f.version, metric, site), forAll(load))
}
