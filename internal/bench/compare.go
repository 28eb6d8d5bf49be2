package main

import (
	"context"
	"fmt"
	"math"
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
	t, err := newTopic()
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
	ours, answers, err := runHeadcount(ctx, t, w)
	if err != nil {
		return out, err
	}
	add := func(name string, c cost) {
		out.Rows = append(out.Rows, append([]any{name, fmt.Sprintf("%.1f", c.cpu()/ours.cpu())}, c.cells(w.events)...))
	}
	if add("headcount", ours); !*peers {
		return out, nil
	}
	for _, peer := range []struct {
		name    string
		run     func(context.Context, *topic, workload) (cost, figures, error)
		uvShare float64 // the engine has a sketch of its own
	}{{"Kafka engine", runEngine, 0.1}, {"Redis", runRedis, 0}} {
		c, theirs, err := peer.run(ctx, t, w)
		if err == nil {
			err = answers.agree(theirs, peer.uvShare)
		}
		if err != nil {
			return out, fmt.Errorf("%s: %w", peer.name, err)
		}
		add(peer.name, c)
	}
	fmt.Printf("Both peers agree on all %d figures.\n", len(answers))
	return out, nil
}

// memory holds a load that overflows 256 MiB against a tenth of it.
func memory(ctx context.Context) (table.Table, error) {
	out := table.Table{Columns: append([]string{"events"}, costColumns...)}
	for _, times := range []int{1, 10} {
		w := workload{uuids, times * scaled(2_000_000), times * 1_000_000, times * 20_000, 3}
		t, err := filled(ctx, w)
		if err != nil {
			return out, err
		}
		c, _, err := runHeadcount(ctx, t, w, "--memory.limit=256MiB")
		if t.close(); err != nil {
			return out, err
		}
		out.Rows = append(out.Rows, append([]any{w.events}, c.cells(w.events)...))
	}
	return out, nil
}
