package main

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/headcount/headcount/internal/table"
)

// figures are a contender's answers, by "figure day key".
type figures map[string]int64

func (s *server) figures(ctx context.Context, sql string) (figures, error) {
	t, err := s.Select(ctx, sql)
	f := figures{}
	for _, row := range t.Rows {
		f[fmt.Sprintf("%s %s %s", row[:3]...)] = row[3].(int64)
	}
	return f, err
}

// agree wants every figure equal, but lets a UV differ by a share and a few visitors.
func (f figures) agree(peer figures, share float64) error {
	if len(f) == 0 || len(f) != len(peer) {
		return fmt.Errorf("%d figures against our %d", len(peer), len(f))
	}
	for name, ours := range f {
		off := math.Abs(float64(peer[name] - ours))
		if off > 0 && (share == 0 || !strings.HasPrefix(name, "uv ") || off > 3+share*float64(ours)) {
			return fmt.Errorf("%q is %d against our %d", name, peer[name], ours)
		}
	}
	return nil
}

func filled(ctx context.Context, w workload) (*topic, error) {
	t, err := newTopic(w.layout)
	if err != nil {
		return nil, err
	}
	if err := t.send(ctx, w.source(), w.events); err != nil {
		t.close()
		return nil, err
	}
	return t, nil
}

// webEvents has each SDK's events counted by day, and by hour and three dimensions too.
func webEvents(ctx context.Context) (table.Table, error) {
	var loads []load
	for _, s := range []style{segment, postHog} {
		loads = append(loads,
			load{name: s.sdk().name + ", by day", workload: web(s)}, load{name: s.sdk().name + ", in cells", workload: inCells(web(s))})
	}
	return compare(ctx, loads...)
}

func smallEvents(ctx context.Context) (table.Table, error) { return compare(ctx, smallLoads()...) }

// smallLoads has events of four fields, with either sort of id, and dealt either way.
func smallLoads() (loads []load) {
	for ids, name := range []string{integers: "integers", uuids: "UUIDs"} {
		keyed := standard(style(ids))
		dealt := keyed
		dealt.roundRobin = true
		loads = append(loads, load{name: name + ", by user", workload: keyed}, load{name: name + ", round robin", workload: dealt})
	}
	return loads
}

func manyCells(ctx context.Context) (table.Table, error) {
	return compare(ctx, load{name: "equally likely cells", workload: inCells(standard(integers))})
}

// chosen applies the flag -only.
func chosen(loads []load) []load {
	return slices.DeleteFunc(loads, func(l load) bool { return !strings.Contains(l.name, *only) })
}

func compare(ctx context.Context, loads ...load) (table.Table, error) {
	out := table.Table{Columns: append([]string{"", "counted by", "CPU ratio"}, costColumns...)}
	for _, l := range chosen(loads) {
		rows, err := compareOn(ctx, l)
		if err != nil {
			return out, fmt.Errorf("%s: %w", l.name, err)
		}
		out.Rows = append(out.Rows, rows...)
	}
	return out, nil
}

// compareOn has each contender in turn count the same topic.
func compareOn(ctx context.Context, l load) (rows [][]any, err error) {
	t, err := filled(ctx, l.workload)
	if err != nil {
		return nil, err
	}
	defer t.close()
	contenders := contendersFor(l.workload)
	var first figures
	costs := make([][]cost, len(contenders))
	for range *rounds {
		for i, c := range contenders {
			took, answers, err := c.run(ctx, t, l.workload)
			if first == nil {
				first = answers
			}
			if err := cmp.Or(err, first.agree(answers, c.uvShare)); err != nil {
				return nil, fmt.Errorf("%s: %w", c.name, err)
			}
			costs[i] = append(costs[i], took)
		}
	}
	for i, c := range contenders {
		took := median(costs[i])
		rows = append(rows, append([]any{l.name, c.name, fmt.Sprintf("%.1f", took.cpu()/median(costs[0]).cpu())}, took.cells(l.events)...))
	}
	fmt.Printf("%s: every run agrees on all %d figures; exactly, but for the peers' own estimates of UV.\n", l.name, len(first))
	return rows, nil
}

func contendersFor(w workload) []contender {
	ours := func(ctx context.Context, t *topic, w workload) (cost, figures, error) { return runHeadcount(ctx, t, w) }
	contenders := []contender{{"headcount", ours, 0}}
	if *peers {
		contenders = append(contenders, contender{"Kafka engine", runEngine, 0.1})
	}
	// Redis is fed commands, so it costs the same however the events looked or were dealt.
	if *peers && w.style.sdk() == nil && !w.cells && !w.roundRobin {
		contenders = append(contenders, contender{"Redis", runRedis, 0.04})
	}
	return contenders
}

type contender struct {
	name    string
	run     func(context.Context, *topic, workload) (cost, figures, error)
	uvShare float64 // how far its own kind of sketch may be from ours
}

func median(costs []cost) cost {
	slices.SortFunc(costs, func(a, b cost) int { return cmp.Compare(a.cpu(), b.cpu()) })
	return costs[len(costs)/2]
}
