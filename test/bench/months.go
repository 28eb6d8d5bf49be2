package main

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/headcount/headcount/internal/retry"
	"github.com/headcount/headcount/internal/table"
)

const (
	monthsSince1970 = 680
	wrongPerSecond  = 100
	wrongSeconds    = 20
)

// dating gives the time of the nth view.
type dating func(n int) time.Time

// months holds views of many months against as many of one day: first in one record, and then as a producer with a wrong clock sends them.
func months(ctx context.Context) (table.Table, error) {
	inMonth := func(n int) time.Time { return time.Date(1970, time.Month(1+n), 15, 12, 0, 0, 0, time.UTC) }
	oneDay, random := func(int) time.Time { return firstDay }, rand.New(rand.NewPCG(1, 2))
	atRandom := func(int) time.Time { return inMonth(random.IntN(monthsSince1970)).AddDate(0, 0, random.IntN(28)) }
	out := table.Table{Columns: []string{"", "CPU ratio", "CPU s", "worker", "server", "parts", "delay s"}}
	for _, pair := range []struct {
		name  string
		count func(context.Context, dating) (datedCost, error)
		wrong dating
	}{{"one record", countOneRecord, inMonth}, {fmt.Sprint(wrongPerSecond, " a second"), countLive, atRandom}} {
		if !strings.Contains(pair.name, *only) {
			continue
		}
		var usual float64
		for i, date := range []dating{oneDay, pair.wrong} {
			var runs []datedCost
			for range *rounds {
				c, err := pair.count(ctx, date)
				if err != nil {
					return out, fmt.Errorf("%s: %w", pair.name, err)
				}
				runs = append(runs, c)
			}
			slices.SortFunc(runs, func(a, b datedCost) int { return cmp.Compare(a.cpu(), b.cpu()) })
			c, seconds := runs[len(runs)/2], func(s float64) string { return fmt.Sprintf("%.2f", s) }
			usual = cmp.Or(usual, c.cpu())
			out.Rows = append(out.Rows, []any{pair.name + []string{", one day", ", 680 months"}[i], seconds(c.cpu() / usual),
				seconds(c.cpu()), seconds(c.worker.cpu), seconds(c.server.cpu), c.parts, seconds(c.delay.Seconds())})
		}
	}
	return out, nil
}

type datedCost struct {
	cost
	parts uint64
	delay time.Duration // from the sending of the last view to its checkpoint
}

func appendView(b []byte, n int, date dating) []byte {
	return fmt.Appendf(b, `{"type":"page_view","page":"/","user":%d,"ts":%q}`, n, date(n).Format(time.RFC3339))
}

func countOneRecord(ctx context.Context, date dating) (c datedCost, err error) {
	t, err := newTopic(layout{})
	if err != nil {
		return c, err
	}
	defer t.close()
	record := func(b []byte) ([]byte, int) {
		b = append(b, `{"batch":[`...)
		for n := range monthsSince1970 {
			b = append(appendView(b, n, date), ',')
		}
		return append(b[:len(b)-1], "]}"...), 0
	}
	if err := t.send(ctx, record, 1); err != nil {
		return c, err
	}
	s, err := newServer(ctx)
	if err != nil {
		return c, err
	}
	defer s.close()
	if c.cost, err = s.worker(ctx, t, []string{"--events_at=batch"}, nil); err != nil {
		return c, err
	}
	c.delay = c.wall
	return c, c.check(ctx, s, monthsSince1970)
}

func countLive(ctx context.Context, date dating) (c datedCost, err error) {
	n := 0
	next := func(b []byte) ([]byte, int) {
		n++
		return appendView(b, n, date), 0
	}
	s, took, err := stream(ctx, layout{roundRobin: true}, nil, func(ctx context.Context, t *topic, _ *server) error {
		for second, start := 0, time.Now(); second < wrongSeconds; second++ {
			retry.Sleep(ctx, time.Until(start.Add(time.Duration(second)*time.Second)))
			if err := t.send(ctx, next, wrongPerSecond); err != nil {
				return err
			}
		}
		sent := time.Now()
		_, err := t.reach(ctx, "headcount", n)
		c.delay = time.Since(sent)
		return err
	})
	if err != nil {
		return c, err
	}
	defer s.close()
	c.cost = took
	return c, c.check(ctx, s, n)
}

// check counts the parts, and fails unless every view has counted.
func (c *datedCost) check(ctx context.Context, s *server, views int) (err error) {
	if c.parts, err = s.number(ctx, "SELECT count() "+activeParts); err != nil {
		return err
	}
	counted, err := s.number(ctx, "SELECT sum(pv) FROM uv_daily WHERE page = '/'")
	if err == nil && counted != uint64(views) {
		return fmt.Errorf("%d of %d views have counted", counted, views)
	}
	return err
}
