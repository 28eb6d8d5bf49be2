package main

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/headcount/headcount/internal/retry"
	"github.com/headcount/headcount/internal/table"
)

const (
	clients    = 64
	lookupTime = 15 * time.Second // three flush intervals, so that rankings are read again
)

// lookup is one question, as a route and as the SQL that an application would send without the API. Both take a user and a number.
type lookup struct {
	name, path, sql string
	// agree holds the route's body against the view's rows.
	agree func(body []byte, rows [][]any) bool
}

func asManyAsTrue(body []byte, rows [][]any) bool {
	return bytes.Count(body, []byte("true")) == len(rows)
}

var allLookups = []lookup{
	{"calendar", "calendar?month=2024-03&user=%[1]s",
		"SELECT day FROM member_days(metric = 'attendance', site = '', key = '', member = '%[1]s') " +
			"WHERE day BETWEEN '2024-03-01' AND '2024-03-31'",
		asManyAsTrue},
	{"rank", "rank?item=post:%[2]d",
		"SELECT rank FROM top_n(metric = 'likes', site = '', from = '2024-03-01', to = '2024-03-31', n = 1000000) WHERE key = 'post:%[2]d'",
		func(body []byte, rows [][]any) bool {
			if len(rows) == 0 {
				return !bytes.Contains(body, []byte("rank"))
			}
			return bytes.Contains(body, fmt.Appendf(nil, `"rank": %v,`, rows[0][0]))
		}},
	{"is-member", "is-member?key=account:%[2]d&user=%[1]s",
		"SELECT 1 FROM set_members(metric = 'followers') WHERE site = '' AND key = 'account:%[2]d' AND member = '%[1]s'",
		asManyAsTrue},
}

// community is a month of check-ins, likes and follows, three to one to one.
type community struct{ workload }

func (c community) source() source {
	random := rand.New(rand.NewPCG(1, 2))
	popular, i := rand.NewZipf(random, 1.1, 1, uint64(c.keys-1)), 0
	return func(b []byte) ([]byte, int) {
		user, key := c.style.appendUser(nil, random.Uint64N(uint64(c.users))), popular.Uint64()
		kind := []string{"check_in", "check_in", "check_in", "like", "follow"}[i%5]
		at := firstDay.Unix() + int64(c.days)*86_400*int64(i)/int64(c.events)
		i++
		return fmt.Appendf(append(b, user...), `{"type":%q,"ts":%d,"user":"%s","item":"post:%d","target":"account:%[4]d"}`,
				kind, at, user, key),
			len(user)
	}
}

// pick chooses any user, and any key, with no favour to the popular ones.
func (c community) pick(format string, random *rand.Rand) string {
	return fmt.Sprintf(format, c.style.appendUser(nil, random.Uint64N(uint64(c.users))), random.IntN(c.keys))
}

// lookups holds the API against the views, for 64 clients that each ask again as soon as they have an answer.
func lookups(ctx context.Context) (table.Table, error) {
	out := table.Table{Columns: []string{"ids", "lookup", "view CPU µs", "view /s", "API CPU µs", "of it ClickHouse", "view ÷ API",
		"API /s", "p99 ms", "in a drain /s", "p99 ms", "drain ÷ alone"}}
	for _, ids := range []style{integers, uuids} {
		name := map[style]string{integers: "integers", uuids: "uuids"}[ids]
		if !strings.Contains(name, *only) {
			continue
		}
		c := community{workload{style: ids, events: scaled(5_000_000), users: 1_000_000, keys: 20_000, days: 30}}
		err := counted(ctx, c.source(), c.events, nil, func(t *topic, s *server) error {
			rows, err := c.measure(ctx, t, s)
			for _, row := range rows {
				out.Rows = append(out.Rows, append([]any{name}, row...))
			}
			return err
		})
		if err != nil {
			return out, err
		}
	}
	return out, nil
}

func (c community) measure(ctx context.Context, t *topic, s *server) (rows [][]any, _ error) {
	api, err := s.serve(ctx)
	if err != nil {
		return nil, err
	}
	defer api.stop()
	askAPI := func(l lookup) asker {
		return func(random *rand.Rand) error {
			_, err := api.get(ctx, "/api/v1/"+c.pick(l.path, random))
			return err
		}
	}
	wait := func() error {
		retry.Sleep(ctx, lookupTime)
		return ctx.Err()
	}
	for _, l := range allLookups {
		if err := c.compare(ctx, l, api, s); err != nil {
			return rows, err
		}
		view, err := s.load(api, wait, func(random *rand.Rand) error {
			_, err := s.Select(ctx, c.pick(l.sql, random))
			return err
		})
		if err != nil {
			return rows, err
		}
		served, err := s.load(api, wait, askAPI(l))
		if err != nil {
			return rows, err
		}
		rows = append(rows, []any{l.name, int(view.cpu * 1e6), int(view.rate), int(served.cpu * 1e6), int(served.serverCPU * 1e6),
			int(view.cpu / served.cpu), int(served.rate), served.p99.Milliseconds()})
	}

	backlog := standard(c.style)
	drain := func(ask asker) (result, error) {
		if err := t.send(ctx, backlog.source(), backlog.events); err != nil {
			return result{}, err
		}
		return s.load(api, func() error {
			_, _, err := s.command(ctx, "run", "--drain", "--kafka.brokers="+t.kafka.Brokers[0])
			return err
		}, ask)
	}
	alone, err := drain(func(*rand.Rand) error {
		time.Sleep(100 * time.Millisecond)
		return nil
	})
	for i := 0; i < len(allLookups) && err == nil; i++ {
		var busy result
		busy, err = drain(askAPI(allLookups[i]))
		rows[i] = append(rows[i], int(busy.rate), busy.p99.Milliseconds(), fmt.Sprintf("%.1f", busy.wall.Seconds()/alone.wall.Seconds()))
	}
	return rows, err
}

// compare shows that both ways give the same answers.
func (c community) compare(ctx context.Context, l lookup, api *routes, s *server) error {
	for seed := range uint64(20) {
		path := c.pick(l.path, rand.New(rand.NewPCG(seed, 3)))
		body, err := api.get(ctx, "/api/v1/"+path)
		if err != nil {
			return err
		}
		view, err := s.Select(ctx, c.pick(l.sql, rand.New(rand.NewPCG(seed, 3))))
		if err != nil {
			return err
		}
		if !l.agree(body, view.Rows) {
			return fmt.Errorf("%s gives %s, and the view %v", path, body, view.Rows)
		}
	}
	return nil
}

type asker func(*rand.Rand) error

// result has the CPU in seconds for each lookup: ClickHouse's and that of `serve` together, and ClickHouse's alone.
type result struct {
	cpu, serverCPU, rate float64
	p99, wall            time.Duration
}

// load has the clients ask for as long as during runs. Their own CPU counts for nobody.
func (s *server) load(api *routes, during func() error, ask asker) (r result, _ error) {
	spent := func() (server, serve float64) {
		a, _ := usageOf(s.PID())
		b, _ := usageOf(api.cmd.Process.Pid)
		return a.cpu, b.cpu
	}
	var over atomic.Bool
	var group errgroup.Group
	times := make([][]time.Duration, clients)
	serverBefore, serveBefore := spent()
	started := time.Now()
	for client := range clients {
		group.Go(func() error {
			for random := rand.New(rand.NewPCG(uint64(client), 4)); !over.Load(); {
				asked := time.Now()
				if err := ask(random); err != nil {
					return err
				}
				times[client] = append(times[client], time.Since(asked))
			}
			return nil
		})
	}
	group.Go(func() error {
		defer over.Store(true)
		return during()
	})
	if err := group.Wait(); err != nil {
		return r, err
	}
	serverAfter, serveAfter := spent()
	all := slices.Sorted(slices.Values(slices.Concat(times...)))
	n := float64(len(all))
	r.wall, r.p99 = time.Since(started), all[len(all)*99/100]
	r.rate, r.serverCPU = n/r.wall.Seconds(), (serverAfter-serverBefore)/n
	r.cpu = r.serverCPU + (serveAfter-serveBefore)/n
	return r, nil
}
