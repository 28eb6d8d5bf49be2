package e2e

import (
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headcount/headcount/test/testrig"
)

// sendSpread puts likes into the first partition, two to a record, at even steps over some time.
func (s *site) sendSpread(from, to int, start time.Time, over time.Duration) {
	client, err := kgo.NewClient(kgo.SeedBrokers(s.kafka.Brokers...), kgo.DefaultProduceTopic("events"),
		kgo.RecordPartitioner(kgo.ManualPartitioner()))
	noError(s.t, err)
	defer client.Close()
	var records []*kgo.Record
	for id := from; id < to; id += 2 {
		records = append(records, &kgo.Record{Key: []byte("k"),
			Value:     []byte(strings.Join(likesWithIDs(id, id+2), "\n")),
			Timestamp: start.Add(over / time.Duration(to-from) * time.Duration(id-from))})
	}
	noError(s.t, client.ProduceSync(s.t.Context(), records...).FirstErr())
}

// With so many partitions, each gets 47,934 ids unless its traffic asks for more.
func TestLongMaxIDsFollowsTheTraffic(t *testing.T) {
	testrig.Long(t)
	t.Parallel()
	s := newSite(t, 200)
	s.configure(onlyLikes + "dedupe: {id: n}")
	const chosen = "SELECT DISTINCT body FROM registry WHERE kind = 'max ids'"
	start := time.Now().Add(-80 * time.Hour)
	s.sendSpread(1_000_000, 1_020_000, start.Add(-100*time.Hour), time.Hour)
	s.sendSpread(0, 70_000, start, 20*time.Hour)
	s.sendSpread(0, 2, start.Add(21*time.Hour), 0)

	s.refused([]string{"run", "--drain", "--memory.limit=512MiB"}, "70002 events", "memory.limit to 605MiB", "dedupe.window to 12h")
	s.want("SELECT count() FROM metrics", "0")
	s.drain()
	s.want(chosen, "88000")
	s.want("SELECT counted, repeats FROM progress", "90000|2")
	s.want("SELECT count() FROM short_windows", "0")

	s.sendSpread(100_000, 200_000, start.Add(50*time.Hour), time.Hour)
	s.sendSpread(100_000, 100_002, start.Add(52*time.Hour), 0)
	s.drain()
	s.want(chosen, "88000")
	s.refused([]string{"status"}, "outgrown", "metric update")

	s.refused([]string{"metric", "update"}, "100002 events", "raise memory.limit")
	s.set("memory.limit", "2GiB")
	contains(t, s.run("metric", "update"), "now 130000")
	s.drain()
	s.want("SELECT count() FROM short_windows", "0")
	s.want(totalLikes, "190000")

	// A new metric starts with the raised number, and needs room for ids of its own.
	withAnother := strings.Replace(onlyLikes, "metrics: {", "metrics: {again: {kind: zset, types: [like], key: item}, ", 1)
	s.configure(withAnother + "dedupe: {id: n}")
	s.refused([]string{"run", "--drain", "--memory.limit=1GiB"}, "a new metric needs", "raise memory.limit")
	s.set("memory.limit", "4GiB")
	s.drain()
	s.want("SELECT metric, counted FROM progress", "likes|190000", "again|190000")
}

func TestLongTwoReadersKeepTheirIDsApart(t *testing.T) {
	testrig.Long(t)
	t.Parallel()
	s := newSite(t, 1)
	s.configure(onlyLikes + "dedupe: {id: n}")
	s.drain()
	s.post(`INSERT INTO registry (kind, name, epoch, id, body, schema_version)
		SELECT kind, name, epoch + 1, 2, replaceRegexpOne(body, '"reader":[0-9]+', '"reader":2'), 9
		FROM registry WHERE kind = 'metric'`, nil)
	s.send(likesWithIDs(0, 3)...)
	s.drain()
	contains(t, s.run("metric", "update"), "from version 2 of the reader")
	s.send(likesWithIDs(2, 5)...)
	s.drain()
	s.want(totalLikes, "5")
}
