package faults

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headcount/headcount/test/testrig"
)

const (
	keyPartitions = 2
	// mostKeys of 240 bytes, with their cells, take more than the whole of the least memory.limit in each partition.
	mostKeys = 60_000
)

// runaway sends views of random URLs, a quarter of which come again, and counts them as limits.window_keys should.
type runaway struct {
	random   *rand.Rand
	produce  func(*kgo.Record)
	sent     int
	admitted [keyPartitions]map[string]bool
	views    map[string]int64
}

func (u *runaway) send(events int) {
	for range events {
		u.sent++
		partition, number := u.random.IntN(keyPartitions), u.sent
		if u.random.IntN(4) == 0 {
			number = u.random.IntN(u.sent)
		}
		page := fmt.Sprintf("/%-238dx", number)
		value := fmt.Appendf(nil, `{"ts":"2024-02-01T00:00:00Z","type":"page_view","user":1,"page":%q,"shade":"%d"}`, page, u.sent%3)
		u.produce(&kgo.Record{Partition: int32(partition), Value: value})
		if admitted := u.admitted[partition]; len(admitted) < mostKeys {
			admitted[page] = true
		} else if !admitted[page] {
			page = "(other)"
		}
		u.views[page]++
		u.views[""]++
	}
}

// Two groups race through a day that neither can hold, so each meets the other's rows ahead of its own.
func TestLongKeysThatDoNotFit(t *testing.T) {
	testrig.Long(t)
	t.Parallel()
	r := newRig(t, 1, keyPartitions)
	r.settings = filepath.Join(t.TempDir(), "keys.yaml")
	settings := fmt.Sprintf("metrics: {views: {by: shade}}\nlimits: {window_keys: %d, window_cells: %[1]d}\n", mostKeys)
	r.must(os.WriteFile(r.settings, []byte(settings), 0o600))
	produce, finish := r.franzClient(kgo.RecordPartitioner(kgo.ManualPartitioner()))
	u := &runaway{random: rand.New(rand.NewPCG(1, 0)), produce: produce, admitted: [...]map[string]bool{{}, {}}, views: map[string]int64{}}
	hire := func(group string) *worker {
		w, err := r.startWorker("--kafka.group", group, "--kafka.session_timeout", "5s", "--flush.interval", "400ms",
			"--memory.limit", "32MiB")
		r.must(err)
		return w
	}
	workers := []*worker{hire("group 0"), hire("group 1")}
	for step := range 4 {
		for _, w := range workers {
			r.must(w.awaitStart(r.ctx))
		}
		u.send(45_000)
		r.must(finish())
		if step == 2 {
			r.house.Kill()
			r.must(r.house.Restart(r.ctx))
		}
		r.must(await(r.ctx, "a checkpoint among those events", r.hasPassed(u.sent-40_000)))
		workers[step%2].kill()
		workers[step%2] = hire(fmt.Sprint("group ", step%2))
	}
	r.must(await(r.ctx, "the last checkpoint", r.hasPassed(u.sent)))
	for _, w := range workers {
		w.kill()
	}

	const ofViews = " FINAL WHERE metric_id = (SELECT metric_id FROM metrics WHERE metric = 'views') GROUP BY key"
	for _, table := range []string{"scores", "score_cells"} {
		got := map[string]int64{}
		var rows []struct {
			Key   string `ch:"key"`
			Views int64  `ch:"views"`
		}
		r.must(r.db.Select(r.ctx, &rows, "SELECT key, sum(score) AS views FROM "+table+ofViews))
		for _, row := range rows {
			got[row.Key] = row.Views
		}
		if !maps.Equal(got, u.views) || got["(other)"] == 0 {
			t.Errorf("%s has %d keys, and %d views under (other); want %d and %d, or some scores differ",
				table, len(got), got["(other)"], len(u.views), u.views["(other)"])
		}
	}
}

// hasPassed checks that each metric's checkpoints cover so many records.
func (r *rig) hasPassed(records int) func(context.Context) error {
	return func(ctx context.Context) error {
		var least int64
		const sql = "SELECT min(passed) FROM (SELECT toInt64(sum(position)) AS passed FROM checkpoints FINAL GROUP BY metric_id)"
		err := r.db.QueryRow(ctx, sql).Scan(&least)
		if err == nil && least < int64(records) {
			err = fmt.Errorf("they cover %d of %d", least, records)
		}
		return err
	}
}
