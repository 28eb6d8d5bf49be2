package main

import (
	"context"
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"strconv"

	"github.com/headcount/headcount/internal/table"
)

const (
	urlBytes    = 240
	urlLimitMiB = 256
	// ordinaryEvery is how many of the stray URLs come between two ordinary events.
	ordinaryEvery = 4
)

// strayURLs is one producer's random pages, among ordinary page views. It counts the views of each ordinary page.
type strayURLs struct {
	random  *rand.ChaCha8
	popular *rand.Zipf
	sent    int
	views   map[uint64]uint64
}

func (u *strayURLs) next(b []byte) ([]byte, int) {
	start := len(b)
	b = strconv.AppendUint(b, u.random.Uint64()%1_000_000, 10)
	user := b[start:]
	b = fmt.Appendf(b, `{"type":"page_view","ts":%d,"user":%s,"page":"`, firstDay.Unix(), user)
	if u.sent++; u.sent%(ordinaryEvery+1) == 0 {
		page := u.popular.Uint64()
		u.views[page]++
		b = strconv.AppendUint(append(b, "/articles/"...), page, 10)
	} else {
		var noise [urlBytes/2 - 1]byte
		_, _ = u.random.Read(noise[:])
		b = hex.AppendEncode(append(b, "/x"...), noise[:])
	}
	return append(b, `"}`...), len(user)
}

// urls sends a day more distinct pages than fit in memory, and starts the worker again halfway.
func urls(ctx context.Context) (table.Table, error) {
	out := table.Table{Columns: append([]string{"", "events", "peak / limit"}, costColumns...)}
	t, err := newTopic(layout{})
	if err != nil {
		return out, err
	}
	defer t.close()
	house, err := newServer(ctx)
	if err != nil {
		return out, err
	}
	defer house.close()
	u := &strayURLs{random: rand.NewChaCha8([32]byte{}), popular: rand.NewZipf(rand.New(rand.NewPCG(1, 2)), 1.1, 1, 19_999),
		views: map[uint64]uint64{}}
	half := scaled(10_000_000) / ordinaryEvery * (ordinaryEvery + 1)
	feed := func(ctx context.Context) error {
		for left := half; left > 0; left -= t.burst {
			if err := t.send(ctx, u.next, min(left, t.burst)); err != nil {
				return err
			}
			if err := t.trim(ctx, 10*t.burst); err != nil {
				return err
			}
		}
		return t.trim(ctx, 0)
	}
	for _, name := range []string{"first half", "after a restart"} {
		c, err := house.worker(ctx, t, []string{fmt.Sprintf("--memory.limit=%dMiB", urlLimitMiB)}, feed)
		if err != nil {
			return out, fmt.Errorf("%s: %w", name, err)
		}
		ratio := fmt.Sprintf("%.2f", float64(c.worker.peak>>20)/urlLimitMiB)
		out.Rows = append(out.Rows, append([]any{name, half, ratio}, c.cells(half)...))
	}
	return out, u.check(ctx, house)
}

// check holds the stored totals against what was sent. It reads the table in its own order, which takes little memory.
func (u *strayURLs) check(ctx context.Context, house *server) error {
	got, err := house.Select(ctx, `
		SELECT if(startsWith(key, '/x'), '/x', key) AS page, toUInt64(sum(score)), toUInt64(max(score)) FROM scores FINAL
		WHERE metric_id = (SELECT metric_id FROM metrics WHERE metric = 'views') GROUP BY page`)
	if err != nil {
		return err
	}
	sums := map[string]uint64{}
	for _, row := range got.Rows {
		page := row[0].(string)
		if sums[page] = row[1].(uint64); page == "/x" && row[2].(uint64) != 1 {
			return fmt.Errorf("a random page has %d views", row[2])
		}
	}
	strays, pastLimit := uint64(u.sent), sums["(other)"]
	for page, want := range u.views {
		strays -= want
		// A page that first comes to a partition past its limit has those views under (other).
		have := sums[fmt.Sprint("/articles/", page)]
		if have > want || want-have > pastLimit {
			return fmt.Errorf("page %d has %d views, want %d", page, have, want)
		}
		pastLimit -= want - have
	}
	if sums[""] != uint64(u.sent) || sums["/x"]+pastLimit != strays {
		return fmt.Errorf("the total is %d of %d, and the random pages have %d of %d", sums[""], u.sent, sums["/x"]+pastLimit, strays)
	}
	fmt.Printf("every total is right, and %d views are under (other)\n", sums["(other)"])
	return nil
}
