package e2e

import (
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headcount/headcount/internal/stack"
	"github.com/headcount/headcount/internal/testrig"
)

const totalLikes = "SELECT sum(score) FROM likes_daily"

func (s *site) like(n int) {
	s.send(slices.Repeat([]string{`{"type":"like","item":"a","ts":"2024-03-07"}`}, n)...)
}

func (s *site) awaitCell(sql, value string) {
	s.t.Helper()
	eventually(s.t, sql+" to be "+value, func() bool { return s.cell(sql) == value })
}

func (s *site) expire(before int64) {
	var offsets kadm.Offsets
	offsets.AddOffset("events", 0, before, -1)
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
	s.drain()
	s.like(30)
	s.expire(35)
	contains(t, s.run("status", "--format=csv"), "likes,events,1,5,6,6,0,0")
	s.drain()
	s.drain("--kafka.group=again")
	s.want(totalLikes, "11")
	s.want("SELECT topic, partition, first_offset, records, has(metrics, 'likes') FROM gaps", "events|0|10|25|1")
	contains(t, s.run("status"), "expired", " 25 ")
}

// The frozen worker's windows stop at 10. Were it to go on with them, its next total would undo the rival's.
func TestAnOutOfRangeOffsetDropsTheWindows(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	s.run("migrate")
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

func TestAChangedTopicID(t *testing.T) {
	t.Parallel()
	for answer, want := range map[string]string{"new": "25", "same": "15"} {
		t.Run(answer, func(t *testing.T) {
			s := newSite(t, 2)
			s.like(10)
			s.drain()
			s.refused([]string{"source", "new", "events"}, "nothing was changed")
			s.use(testrig.Kafka(t, 2))
			s.like(15)
			s.refused(drain, "headcount source new events", "headcount source same events")
			s.refused([]string{"status"}, "headcount source new events")
			s.run("source", answer, "events")
			s.drain()
			s.want(totalLikes, want)
			testrig.Exec(t, s.dsn, "TRUNCATE TABLE checkpoints")
			s.drain()
			s.want(totalLikes, want)
		})
	}
}

func TestATopicMadeAgainUnderARunningWorker(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	s.run("migrate")
	s.like(3)
	p := s.start("run", "--flush.interval=50ms")
	s.awaitCell(totalLikes, "3")
	_ = p.cmd.Process.Signal(syscall.SIGSTOP)
	admin := s.admin()
	if _, err := admin.DeleteTopic(t.Context(), "events"); err != nil {
		t.Fatal(err)
	}
	if _, err := admin.CreateTopic(t.Context(), 1, 1, nil, "events"); err != nil {
		t.Fatal(err)
	}
	s.like(10)
	_ = p.cmd.Process.Signal(syscall.SIGCONT)
	p.await("headcount source new events")
	s.want(totalLikes, "3")
}

func TestOneLogUnderAnotherNameIsNotCountedAgain(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	s.like(5)
	s.drain()
	s.drain("--kafka.cluster=renamed")
	s.want(totalLikes, "5")

	s.use(testrig.Kafka(t, 1))
	s.like(7)
	s.run("source", "same", "events", "--as=events", "--kafka.cluster=mirror")
	s.drain("--kafka.cluster=mirror")
	s.want(totalLikes, "7")

	s.use(testrig.Kafka(t, 1))
	s.like(100)
	s.drain("--kafka.cluster=elsewhere")
	s.want(totalLikes, "107")
}

// The broker comes back from a copy of its disk that lacks the last 10 records, and takes new ones
// under a new leader epoch. With 25 of those, only the epoch shows that the log has changed.
func TestTruncation(t *testing.T) {
	t.Parallel()
	for fresh, want := range map[int]string{3: "23", 25: "45"} {
		s, disk, backup := newSite(t, 1), t.TempDir(), t.TempDir()
		boot := func(dir string) {
			s.kafka.Close()
			kafka, err := stack.StartKafka(stack.KafkaOptions{Dir: dir, Topics: []string{"events"}, Partitions: 1})
			if err != nil {
				t.Fatal(err)
			}
			t.Cleanup(kafka.Close)
			s.use(kafka)
		}
		boot(disk)
		s.like(10)
		s.kafka.Close()
		if err := os.CopyFS(backup, os.DirFS(disk)); err != nil {
			t.Fatal(err)
		}
		boot(disk)
		s.like(10)
		s.drain()
		boot(backup)
		s.kafka.ShufflePartitionLeaders()
		s.like(fresh)
		for _, args := range [][]string{drain, {"run"}, {"status"}} {
			s.refused(args, "truncated at offset 10", "headcount source resume events")
		}
		contains(t, s.run("source", "resume", "events"), "events/0 from offset 10")
		contains(t, s.run("source", "resume", "events"), "No checkpoint")
		s.drain()
		s.want(totalLikes, want)
		testrig.Exec(t, s.dsn, "TRUNCATE TABLE checkpoints")
		s.drain()
		s.want(totalLikes, want)
	}
}

func TestAChangedDefinitionIsRefusedUntilRebuilt(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	s.send(`{"type":"like","item":"a","ts":"2024-03-07T23:30:00Z"}`, `{"type":"like","sku":"b","ts":"2024-03-07"}`)
	s.drain()
	s.want("SELECT count() FROM dead_letters", "1")
	s.refused([]string{"run", "--timezone=Europe/Prague"}, `timezone was "UTC" and is now "Europe/Prague"`, "headcount metric rebuild likes")
	out := s.refused([]string{"run", "--hll.precision=18"}, "hll.precision was 14 and is now 18", "headcount metric rebuild visitors")
	if strings.Contains(out, "likes") {
		t.Errorf("precision is nothing to likes:\n%s", out)
	}
	s.set("fields.item", "item,sku")
	s.refused(drain, "headcount metric rebuild likes")
	s.run("metric", "rebuild", "likes")
	s.drain()
	s.want("SELECT item, score FROM likes_daily", "a|1", "b|1")
	s.want("SELECT count() FROM dead_letters", "0")
	s.awaitCell("SELECT uniqExact(metric_id) FROM scores", "1")

	s.expire(1)
	s.refused([]string{"metric", "rebuild", "likes"}, "expired", "--force")
	s.want(totalLikes, "2")
}

func TestDropAndRebuildWhileOthersRun(t *testing.T) {
	t.Parallel()
	const checkIns = "SELECT sum(users) FROM attendance_daily"
	s := newSite(t, 1)
	s.run("migrate")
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

	s.run("metric", "rebuild", "likes", "--timezone=Asia/Tokyo")
	p.await("rebuilt with other settings")
	s.send(`{"type":"check_in","user":2}`)
	s.awaitCell(checkIns, "2")
	s.want("SELECT count() FROM likes_daily", "0")
	p.stop()
}

func TestANewMetricFillsInWithoutHoldingUpTheRest(t *testing.T) {
	t.Parallel()
	const history, newcomer = 150_000, "SELECT sum(score) FROM metric_scores(metric = 'again') WHERE key = ''"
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
	s.configure("metrics: {again: {kind: zset, types: [like], key: item}}")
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
