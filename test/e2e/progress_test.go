package e2e

import (
	"os"
	"slices"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headcount/headcount/internal/servers/stack"
)

const (
	totalLikes   = "SELECT sum(score) FROM likes_daily"
	withNewcomer = "metrics: {again: {kind: zset, types: [like], key: item}}"
	newcomer     = "SELECT sum(score) FROM metric_scores(metric = 'again') WHERE key = ''"
)

func (s *site) like(n int) {
	s.send(slices.Repeat([]string{`{"type":"like","item":"a","ts":"2024-03-07"}`}, n)...)
}

func (s *site) awaitCell(sql, value string) {
	s.t.Helper()
	eventually(s.t, sql+" to be "+value, func() bool { return s.cell(sql) == value })
}

func (s *site) expire(before int64) { s.expireIn(0, before) }

func (s *site) expireIn(partition int32, before int64) {
	var offsets kadm.Offsets
	offsets.AddOffset("events", partition, before, -1)
	if res, err := s.admin().DeleteRecords(s.t.Context(), offsets); err != nil || res.Error() != nil {
		s.t.Fatal(err, res.Error())
	}
}

func (s *site) use(kafka *stack.Kafka) {
	s.kafka = kafka
	s.set("kafka.brokers", kafka.Brokers[0])
}

func TestAGapIsReportedWithItsSize(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	s.like(10)
	s.expire(4) // before the first start, so no gap
	contains(t, s.told(drain...), "first day may be partial", "first_offset=4")
	s.like(30)
	s.expire(35)
	contains(t, s.run("status", "--format=csv"), "likes,events,1,5,6,6,0,0")
	s.drain()
	s.drain("--kafka.group=again")
	s.want(totalLikes, "11")
	s.want("SELECT topic, partition, first_offset, records, has(metrics, 'likes') FROM gaps", "events|0|10|25|1")
	contains(t, s.run("status"), "expired", " 25 ")
}

func TestAGapOnAnAddedPartition(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	s.like(4)
	s.drain()
	_, err := s.admin().CreatePartitions(t.Context(), 1, "events")
	noError(t, err)
	s.like(20)
	s.expireIn(1, 7)
	s.drain()
	s.configure(withNewcomer)
	s.drain()
	s.want(totalLikes, "17")
	s.want("SELECT partition, first_offset, records, has(metrics, 'likes'), has(metrics, 'again') FROM gaps", "1|0|7|1|0")
}

// The frozen worker's windows stop at 10. Were it to go on with them, its next total would undo the rival's.
func TestAnOutOfRangeOffsetDropsTheWindows(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	s.like(10)
	frozen := s.start("run", "--flush.interval=50ms", "--kafka.group=frozen", "--kafka.session_timeout=2m")
	s.awaitCell(totalLikes, "10")
	_ = frozen.cmd.Process.Signal(syscall.SIGSTOP)
	time.Sleep(time.Second) // for its pending fetch to be answered with nothing
	s.like(20)
	s.drain()
	s.expire(30)
	s.like(1)
	_ = frozen.cmd.Process.Signal(syscall.SIGCONT)
	s.awaitCell("SELECT min(p) FROM (SELECT max(position) AS p FROM checkpoints GROUP BY metric_id)", "31")
	s.want(totalLikes, "31")
	s.want("SELECT count() FROM gaps", "0")
}

func TestACompactedTopicIsRefused(t *testing.T) {
	t.Parallel()
	s, policy := newSite(t, 1), "compact,delete"
	if _, err := s.admin().CreateTopic(t.Context(), 1, 1, map[string]*string{"cleanup.policy": &policy}, "kept"); err != nil {
		t.Fatal(err)
	}
	s.refused([]string{"run", "--kafka.topics=kept"}, "compacted", "cleanup.policy=delete")
}

func TestDropAndRebuildWhileOthersRun(t *testing.T) {
	t.Parallel()
	const checkIns = "SELECT sum(users) FROM attendance_daily"
	s := newSite(t, 1)
	s.like(5)
	p := s.start("run", "--flush.interval=50ms")
	s.awaitCell(totalLikes, "5")

	// It wakes as a zombie that still writes the metric.
	_ = p.cmd.Process.Signal(syscall.SIGSTOP)
	s.run("metric", "drop", "likes")
	s.like(5)
	s.send(`{"type":"check_in","user":1}`)
	_ = p.cmd.Process.Signal(syscall.SIGCONT)
	p.await("dropped metric")
	s.awaitCell(checkIns, "1")
	s.drain("--kafka.group=restarted")
	s.want("SELECT count() FROM likes_daily", "0")

	s.run("metric", "rebuild", "likes")
	s.awaitCell(totalLikes, "10")

	s.run("metric", "drop", "likes")
	s.run("metric", "rebuild", "likes", "--timezone=Asia/Tokyo")
	p.await("rebuilt with other settings")
	s.send(`{"type":"check_in","user":2}`)
	s.awaitCell(checkIns, "2")
	s.want("SELECT count() FROM likes_daily", "0")
	p.stop()
}

func TestANewMetricFillsInWithoutHoldingUpTheRest(t *testing.T) {
	t.Parallel()
	const history = 150_000
	s := newSite(t, 1)
	s.like(history)
	s.drain()

	var held atomic.Bool
	held.Store(true)
	s.kafka.ControlKey(int16(kmsg.Fetch), func(req kmsg.Request) (kmsg.Response, error, bool) {
		if req.(*kmsg.FetchRequest).Topics[0].Partitions[0].FetchOffset >= history || !held.Load() {
			return nil, nil, false
		}
		s.kafka.KeepControl()
		return nil, os.ErrDeadlineExceeded, true
	})
	s.configure(withNewcomer)
	s.start("run", "--flush.interval=50ms")
	s.like(1)
	s.awaitCell(totalLikes, "150001")
	s.want(newcomer, "0")
	held.Store(false)
	s.awaitCell(newcomer, "150001")
	s.like(1)
	s.awaitCell(newcomer, "150002")
	s.awaitCell(totalLikes, "150002")
}
