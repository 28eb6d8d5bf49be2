package faults

import (
	"context"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"

	"github.com/headcount/headcount/internal/retry"
	"github.com/headcount/headcount/test/testrig"
)

// eraseUsers erases some users in a burst, while their events are on their way through the workers. Their ids are countries too.
// Their page views stay in the recount.
func (r *round) eraseUsers(t turn) error {
	client, err := r.kafka.producingClient(r.ctx)
	if err != nil {
		return err
	}
	defer client.Close()
	ids := []string{fmt.Sprint(987_654_000 + t.nth), fmt.Sprintf("%08x-dead-4000-8000-000000000000", t.nth),
		fmt.Sprint("gone-", t.nth, "-user")}
	var records []*kgo.Record
	for _, id := range ids {
		for day := range days {
			head := fmt.Sprintf(`{"ts":"2024-02-%dT12:00:00Z","user":%q,"country":%[2]q,"type":`, 20+day, id)
			values := r.ledger.enter([][]byte{[]byte(head + `"page_view","page":"/p/0"}`)})
			for _, rest := range []string{`"check_in","place":"gone"}`, `"follow","target":0}`, `"comment","item":0,"id":"c"}`, ""} {
				values = append(values, r.ledger.enterUncounted([][]byte{[]byte(head + rest)})...)
			}
			for _, value := range values {
				records = append(records, kgo.SliceRecord(value))
			}
		}
	}
	if err := client.ProduceSync(r.ctx, records...).FirstErr(); err != nil {
		return err
	}
	retry.Sleep(r.ctx, time.Duration(t.IntN(800))*time.Millisecond)
	r.erasing.Lock()
	defer r.erasing.Unlock()
	r.erased = append(r.erased, ids...)
	var burst errgroup.Group
	for i, id := range ids {
		burst.Go(func() error {
			retry.Sleep(r.ctx, time.Duration(i)*300*time.Millisecond)
			return r.erase([]string{id})
		})
	}
	burst.Go(func() error { return r.eraseAndReturn(client, fmt.Sprint("back-", t.nth)) })
	return burst.Wait()
}

// returnSettings go under metrics.
const returnSettings = `  spent: {kind: zset, types: [spend], key: user, amount: count}
  shoppers: {kind: bitmap, types: [spend], key: place, member: user}
`

// eraseAndReturn has a user spend, be erased, and spend again on the same day. Only the second must show, also after a sweep.
// It does not outlast the database, as one that is made again counts the first too.
func (r *round) eraseAndReturn(client *kgo.Client, user string) error {
	spend := func(amount int, place string) error {
		value := fmt.Appendf(nil, `{"type":"spend","ts":"2024-02-25","user":%q,"count":%d,"place":%q}`, user, amount, place)
		record := kgo.KeySliceRecord([]byte(user), r.ledger.enterUncounted([][]byte{value})[0])
		return client.ProduceSync(r.ctx, record).FirstErr()
	}
	// It asks of one place, as a sweep leaves what a late writer stores on a day of the user's return.
	shows := func(amount int, place string) error {
		return await(r.ctx, fmt.Sprint("a user's sum to be ", amount), func(ctx context.Context) error {
			var sum, members int64
			err := r.db.QueryRow(ctx, `SELECT
				assumeNotNull((SELECT sum(score) FROM metric_scores(metric = 'spent') WHERE key = $1)),
				assumeNotNull((SELECT toInt64(sum(members)) FROM metric_members(metric = 'shoppers') WHERE key = $2))`,
				user, place).Scan(&sum, &members)
			if err == nil && (sum != int64(amount) || members != 1) {
				err = fmt.Errorf("it is %d, and the place has %d members", sum, members)
			}
			return err
		})
	}
	before, after := user+" before", user+" after"
	for _, step := range []func() error{
		func() error { return spend(500, before) },
		func() error { return shows(500, before) },
		func() error { return r.erase([]string{user}) },
		func() error { return spend(1, after) },
		func() error { return shows(1, after) },
		func() error {
			return await(r.ctx, "a whole rollup", func(context.Context) error { return r.try("rollup") })
		},
		func() error { return shows(1, after) },
	} {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

func (r *round) erase(ids []string) error {
	if len(ids) == 0 {
		return nil
	}
	return await(r.ctx, "a whole erasure", func(context.Context) error {
		erase := []string{"erase", "--flush.interval=400ms", "--erase.fields=user,target,country", "--all-sites"}
		return r.try(append(erase, ids...)...)
	})
}

func (r *round) auditErasures() {
	if found := testrig.Traces(r.t, r.house.DSN(database), r.erased...); found != nil {
		r.t.Errorf("erased ids are stored: %q", found)
	}
}
