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

// compare has each contender in turn count the same topic.
func compare(ctx context.Context, w workload) (table.Table, error) {
	out := table.Table{Columns: append([]string{"", "CPU ratio"}, costColumns...)}
	t, err := filled(ctx, w)
	if err != nil {
		return out, err
	}
	defer t.close()
	ours := func(ctx context.Context, t *topic, w workload) (cost, figures, error) { return runHeadcount(ctx, t, w) }
	contenders := []contender{{"headcount", ours, 0}}
	if *peers {
		contenders = append(contenders, contender{"Kafka engine", runEngine, 0.1})
	}
	if *peers && !w.cells {
		contenders = append(contenders, contender{"Redis", runRedis, 0.04})
	}
	var first figures
	costs := make([][]cost, len(contenders))
	for range *rounds {
		for i, c := range contenders {
			took, answers, err := c.run(ctx, t, w)
			if first == nil {
				first = answers
			}
			if err := cmp.Or(err, first.agree(answers, c.uvShare)); err != nil {
				return out, fmt.Errorf("%s: %w", c.name, err)
			}
			costs[i] = append(costs[i], took)
		}
	}
	for i, c := range contenders {
		took := median(costs[i])
		out.Rows = append(out.Rows, append([]any{c.name, fmt.Sprintf("%.1f", took.cpu()/median(costs[0]).cpu())}, took.cells(w.events)...))
	}
	fmt.Printf("Every run agrees on all %d figures: exactly, but for the peers' own estimates of UV.\n", len(first))
	return out, nil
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
