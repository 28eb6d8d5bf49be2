package main

import (
	"context"
	"fmt"
	"os/exec"
	"slices"
	"time"

	"github.com/headcount/headcount/internal/table"
)

// counted drains a workload, and lends use the servers.
func counted(ctx context.Context, next source, events int, args []string, use func(*topic, *server) error) error {
	t, err := newTopic(layout{})
	if err != nil {
		return err
	}
	defer t.close()
	s, err := newServer(ctx)
	if err != nil {
		return err
	}
	defer s.close()
	if err := t.send(ctx, next, events); err != nil {
		return err
	}
	c, err := s.worker(ctx, t, args, nil)
	if err != nil {
		return err
	}
	show(c, events)
	return use(t, s)
}

// command returns what the program printed, and how long it took.
func (s *server) command(ctx context.Context, args ...string) (string, string, error) {
	started := time.Now()
	out, err := exec.CommandContext(ctx, *program, append(args, "--clickhouse.dsn="+s.DSN("default"))...).CombinedOutput()
	if err != nil {
		err = fmt.Errorf("%w: %s", err, out)
	}
	return string(out), seconds(time.Since(started)), err
}

func seconds(d time.Duration) string { return fmt.Sprintf("%.2f", d.Seconds()) }

const thirtyDays = "from=2024-03-01&to=2024-03-30"

// pageQuestions are those of the dashboard's first view, with the default metrics.
var pageQuestions = []string{
	"outline",
	"busiest-sites?" + thirtyDays,
	"breakdown?metric=views&" + thirtyDays,
	"breakdown?metric=visitors&" + thirtyDays,
	"breakdown?metric=attendance&" + thirtyDays,
	"breakdown?metric=visitors&by=day&" + thirtyDays,
	"scores?metric=views&limit=11&" + thirtyDays,
	"breakdown?metric=visitors&by=key&limit=11&" + thirtyDays,
	"active?metric=visitors&" + thirtyDays,
	"error?quick=true&" + thirtyDays,
}

// dashboard times the dashboard over 30 days of 20,000 pages: all live, and then with the last day alone live.
func dashboard(ctx context.Context) (table.Table, error) {
	w := workload{events: scaled(30_000_000), users: 1_000_000, keys: 20_000, days: 30}
	out := table.Table{Columns: []string{"question", "live s", "with rollups s"}}
	err := counted(ctx, w.source(), w.events, nil, func(_ *topic, s *server) error {
		routes, err := s.serve(ctx, "--flush.interval=10ms") // so that no answer is kept
		if err != nil {
			return err
		}
		defer routes.stop()
		for _, question := range pageQuestions {
			out.Rows = append(out.Rows, []any{question})
		}
		for range 2 {
			for i, question := range pageQuestions {
				var times []time.Duration
				for ; len(times) < *rounds; time.Sleep(50 * time.Millisecond) {
					started := time.Now()
					if _, err := routes.get(ctx, "/page/"+question); err != nil {
						return err
					}
					times = append(times, time.Since(started))
				}
				slices.Sort(times)
				out.Rows[i] = append(out.Rows[i], seconds(times[len(times)/2]))
			}
			said, took, err := s.command(ctx, "rollup", "--to=2024-03-29")
			fmt.Print(took, " s: ", said)
			if err != nil {
				return err
			}
		}
		return nil
	})
	return out, err
}
