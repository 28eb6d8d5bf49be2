package query

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/maypok86/otter/v2"

	"github.com/headcount/headcount/internal/calendar"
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

// fact loads something that a request is checked against. A Service keeps it, by the registry's version.
func fact[T sized](ctx context.Context, a *asked, name string, load func(context.Context) (T, error)) (T, error) {
	if a.service == nil {
		return load(ctx)
	}
	return keep(ctx, a.service.kept, fmt.Sprint(a.version, " ", name), forAll(load))
}

func (a *asked) keptStored(ctx context.Context, metric string) (Stored, error) {
	all, err := fact(ctx, a, "stored", func(ctx context.Context) (Stored, error) {
		all, err := a.db.readStored(ctx)
		if err != nil || a.service == nil {
			return all, err
		}
		return all, a.service.confirm(ctx, a.version)
	})
	return all.of(metric), err
}

type dayList []calendar.Day

func (days dayList) Bytes() int { return 2 * len(days) }

// keptDays is scanDays, as a fact.
func (a *asked) keptDays(ctx context.Context, from string, values Values) (dayList, error) {
	load := func(ctx context.Context) (dayList, error) { return a.db.scanDays(ctx, from, values) }
	return fact(ctx, a, fmt.Sprintf("days %s %q", from, values), load)
}
