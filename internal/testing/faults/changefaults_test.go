package faults

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headcount/headcount/internal/base/retry"
	"github.com/headcount/headcount/internal/testing/testrig"
)

// updateMetrics adds a spelling that no event has, so the recount stays the same while days change hands.
// The workers keep their old settings.
func (r *round) updateMetrics(t turn) error {
	spelling := fmt.Sprint(",unused", t.nth)
	update := []string{"metric", "update", "--types.like=like" + spelling, "--types.page_view=page_view" + spelling,
		"--types.check_in=check_in" + spelling, "--types.follow=follow" + spelling, fmt.Sprint("--from=2024-02-", 21+t.IntN(9))}
	return await(r.ctx, "the update to go live", func(ctx context.Context) error {
		// Again and again, which changes nothing unless the database was made again.
		if err := r.try(update...); err != nil {
			return err
		}
		var live uint64
		err := r.db.QueryRow(ctx, "SELECT count() FROM metrics WHERE position(definition, $1) > 0",
			`"`+strings.TrimPrefix(spelling, ",")+`"`).Scan(&live)
		if err == nil && live < 5 {
			retry.Sleep(ctx, time.Second)
			err = errors.New("it is pending")
		}
		return err
	})
}

// eraseUsers erases some users while their events are on their way through the workers. Their ids are countries too.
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
	return r.erase(ids)
}

func (r *round) erase(ids []string) error {
	if len(ids) == 0 {
		return nil
	}
	return await(r.ctx, "a whole erasure", func(context.Context) error {
		return r.try(append([]string{"erase", "--flush.interval=400ms"}, ids...)...)
	})
}

func (r *round) auditErasures() {
	if found := testrig.Traces(r.t, r.house.DSN(database), r.erased...); found != nil {
		r.t.Errorf("erased ids are stored: %q", found)
	}
}
