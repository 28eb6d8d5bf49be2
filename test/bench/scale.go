package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/headcount/headcount/internal/table"
)

// stride is a prime, so a walk by it meets every user once.
const stride = 2_654_435_761

// everyone has each of the users view a page and check in, on one day, in scattered order.
func everyone(ids style, users int) source {
	popular, i := rand.NewZipf(rand.New(rand.NewPCG(1, 2)), 1.1, 1, 19_999), 0
	return func(b []byte) ([]byte, int) {
		start := len(b)
		b = ids.appendUser(b, uint64(i/2*stride%users))
		user := b[start:]
		b = append(append(append(b, `{"ts":1709294400,"user":"`...), user...), '"')
		i++
		if i%2 == 0 {
			return append(b, `,"type":"check_in"}`...), len(user)
		}
		return append(strconv.AppendUint(append(b, `,"type":"page_view","page":"/articles/`...), popular.Uint64(), 10), `"}`...), len(user)
	}
}

const oneDay = "site = '', from = '2024-03-01', to = '2024-03-01'"

var scaleQueries = []string{
	"SELECT users FROM attendance_daily",
	"SELECT exact FROM uv_error WHERE page = ''",
	"SELECT concat(approx, ', ', round(100 * error, 2), '%') FROM uv_error WHERE page = ''",
	"SELECT uv FROM uv_daily WHERE page = ''",
	"SELECT sum(uv) FROM uv_daily",
	"SELECT countIf(alarm) FROM uv_error",
	"SELECT uv FROM uv_range(" + oneDay + ", pages = [])",
	"SELECT max(score) FROM top_n(metric = 'views', " + oneDay + ", n = 10)",
	"SELECT sum(days) FROM attendance_month(site = '', month = '2024-03-01')",
}

// scale streams 100 million users through the default memory limit.
func scale(ctx context.Context, ids style) (table.Table, error) {
	const step, backlog = 1_000_000, 20_000_000
	users, out := scaled(100_000_000), table.Table{Columns: []string{"query", "answer", "seconds", "answer after a rollup", "seconds"}}
	s, c, err := stream(ctx, layout{}, nil, func(ctx context.Context, t *topic, _ *server) error {
		for next := everyone(ids, users); t.sent < 2*users; {
			if err := t.send(ctx, next, min(step, 2*users-t.sent)); err != nil {
				return err
			}
			if err := t.trim(ctx, backlog); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return out, err
	}
	defer s.close()
	show(c, 2*users)
	for _, sql := range scaleQueries {
		out.Rows = append(out.Rows, []any{sql})
	}
	for range 2 {
		for i, sql := range scaleQueries {
			started := time.Now()
			t, err := s.Select(ctx, sql)
			if err != nil {
				return table.Table{}, err
			}
			out.Rows[i] = append(out.Rows[i], t.Rows[0][0], seconds(time.Since(started)))
		}
		said, took, err := s.command(ctx, "rollup")
		fmt.Print(took, " s: ", said)
		if err != nil {
			return table.Table{}, err
		}
	}
	if out.Rows[0][1] != uint64(users) || out.Rows[1][1] != uint64(users) {
		return out, fmt.Errorf("the exact counts are not %d", users)
	}
	return out, nil
}
