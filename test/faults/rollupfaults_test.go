package faults

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headcount/headcount/internal/retry"
	"github.com/headcount/headcount/test/testrig"
	"github.com/headcount/headcount/test/testrig/recount"
)

// archive is likes on days of their own, long before the feed's, for retention to close.
// The early ones were in Kafka before a rollup wanted their day closed. The late ones race the close and the seal.
type archive struct {
	day         time.Time // the latest
	early, late int
}

// retentionFlag has a day to spare, in case midnight passes.
func (a *archive) retentionFlag() string {
	return fmt.Sprint("--retention.days=", int(time.Since(a.day).Hours()/24)-2)
}

// raceRollups starts two, and kills one of them on the way.
func (r *round) raceRollups(t turn) error {
	doomed, err := r.start("rollup")
	if err != nil {
		return err
	}
	defer doomed.Kill()
	time.AfterFunc(time.Duration(t.IntN(1500))*time.Millisecond, doomed.Kill)
	return await(r.ctx, "a whole rollup", func(context.Context) error { return r.try("rollup") })
}

func (r *round) sealDays(t turn) error {
	client, err := r.kafka.producingClient(r.ctx)
	if err != nil {
		return err
	}
	defer client.Close()
	r.archive.day = time.Date(2020, 1, 1+5*t.nth, 0, 0, 0, 0, time.UTC)
	like := func(item string, n int) error {
		value := fmt.Appendf(nil, `{"type":"like","site":"archive","ts":%d,"item":%q}`, r.archive.day.Unix(), item)
		var records []*kgo.Record
		for _, value := range r.ledger.enterUncounted(slices.Repeat([][]byte{value}, n)) {
			records = append(records, kgo.SliceRecord(value))
		}
		return client.ProduceSync(r.ctx, records...).FirstErr()
	}
	r.archive.early += 500
	if err := like("early", 500); err != nil {
		return err
	}

	sealing, sealed := context.WithCancel(r.ctx)
	sent := make(chan error)
	go func() {
		var err error
		for more := true; more && err == nil; {
			more = retry.Sleep(sealing, feedTick)
			r.archive.late += 5
			err = like("late", 5)
		}
		sent <- err
	}()
	doomed, err := r.start("rollup", r.archive.retentionFlag())
	if err == nil {
		defer doomed.Kill()
		time.AfterFunc(time.Duration(t.IntN(1500))*time.Millisecond, doomed.Kill)
		err = r.awaitSeal()
	}
	sealed()
	return errors.Join(err, <-sent)
}

// awaitSeal runs rollups until every day of the archive is sealed.
func (r *round) awaitSeal() error {
	return await(r.ctx, "the seal", func(ctx context.Context) error {
		if err := r.try("rollup", r.archive.retentionFlag()); err != nil {
			return err
		}
		var from time.Time
		if err := r.db.QueryRow(ctx, "SELECT detail_from FROM stored_days").Scan(&from); err != nil || from.After(r.archive.day) {
			return err
		}
		return fmt.Errorf("the state still starts on %v", from)
	})
}

// auditRollups holds the rollups against the live views, and the archive's against what was sent.
func (r *round) auditRollups() {
	t, dsn := r.t, r.house.DSN(database)
	for live, rolled := range map[string]string{
		"uv_daily":                        "site, day, page, pv, uv FROM rollup_uv",
		"attendance_daily":                "* FROM rollup_attendance",
		"metric_scores(metric = 'likes')": "site, day, key, score FROM metric_rollup(metric = 'likes') WHERE site != 'archive'",
	} {
		recount.Same(t, dsn, testrig.Query(t, dsn, "SELECT * FROM "+live), "SELECT "+rolled)
	}
	var early, late, rejected int64
	r.must(r.db.QueryRow(r.ctx, `
		SELECT sumIf(score, key = 'early'), sumIf(score, key = 'late'),
			assumeNotNull((SELECT toInt64(count()) FROM dead_letters WHERE position(reason, 'retention.days') > 0))
		FROM metric_rollup(metric = 'likes') WHERE site = 'archive'`).Scan(&early, &late, &rejected))
	t.Logf("likes of sealed days: %d early and %d late ones counted, and %d rejected", early, late, rejected)
	if int(early) != r.archive.early {
		t.Errorf("want all %d early likes counted", r.archive.early)
	}
	// One that a worker held as its day closed may be both.
	if int(late) > r.archive.late || int(late+rejected) < r.archive.late {
		t.Errorf("want each of %d late likes counted once, or rejected", r.archive.late)
	}
	r.ledger.recount.Rejected += int(rejected)
}
