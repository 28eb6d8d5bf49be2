package main

import (
	"context"
	"fmt"

	"github.com/headcount/headcount/internal/query"
	"github.com/headcount/headcount/internal/table"
)

// age holds a database of 300 days against one of 30, with the same events on each day.
func age(ctx context.Context) (table.Table, error) {
	out := table.Table{Columns: []string{"use", "CPU ms at 30 days", "at 300 days", "ratio"}}
	var young, old timings
	for days, t := range map[int]*timings{30: &young, 300: &old} {
		err := history{days, scaled(20_000)}.install(ctx, func(in *installation) error { return in.timeDailyUse(ctx, t) })
		if err != nil {
			return out, err
		}
	}
	for _, name := range young.names {
		a, b := young.spent[name].cpu, old.spent[name].cpu
		out.Rows = append(out.Rows, []any{name, a.Milliseconds(), b.Milliseconds(), fmt.Sprintf("%.1f", b.Seconds()/a.Seconds())})
	}
	return out, nil
}

func (in *installation) timeDailyUse(ctx context.Context, t *timings) error {
	if err := in.settle(ctx); err != nil {
		return err
	}
	if err := t.take("idle rollup", *rounds, func(int) (spent, error) { return in.run(ctx, "rollup") }); err != nil {
		return err
	}
	if err := t.take("the page's first call", *rounds, func(int) (spent, error) { return in.fetch(ctx, "/page/outline") }); err != nil {
		return err
	}
	for _, q := range query.All {
		ask := func(int) (spent, error) { return in.run(ctx, commandOf(q)...) }
		if q.Command == query.NoCommand {
			ask = func(int) (spent, error) { return in.fetch(ctx, routeOf(q)) }
		}
		if q.Days == query.NoDays {
			continue
		}
		if err := t.take(q.Name, *rounds, ask); err != nil {
			return err
		}
	}
	erase := func(round int) (spent, error) { return in.run(ctx, "erase", passerBy(round%passersBy)) }
	if err := t.take("erasure of a user of one day", *rounds, erase); err != nil {
		return err
	}
	return t.take("idle rollup after an erasure", *rounds, func(int) (spent, error) { return in.run(ctx, "rollup") })
}

// settle rolls everything up, and waits for the merges that follow.
func (in *installation) settle(ctx context.Context) error {
	if _, err := in.run(ctx, "rollup"); err != nil {
		return err
	}
	return in.end(ctx, new(cost))
}
