package e2e

import (
	"os"
	"syscall"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/headcount/headcount/internal/servers/stack"
	"github.com/headcount/headcount/test/testrig"
)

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
			s.replay()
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
	same := []string{"source", "same", "events", "--as=events", "--kafka.cluster=mirror"}
	s.like(3)
	s.refused(same, "ends at offset 3, and 5 was counted")
	s.like(4)
	s.run(same...)
	s.drain("--kafka.cluster=mirror")
	s.want(totalLikes, "7")

	s.use(testrig.Kafka(t, 1))
	s.like(100)
	s.drain("--kafka.cluster=elsewhere")
	s.want(totalLikes, "107")
}

// truncated makes a log of 20 records, passes it to count, and brings the broker back from a copy
// of its disk that lacks the last 10, under a new leader epoch.
func truncated(t *testing.T, count func(*site)) *site {
	s, disk, backup := newSite(t, 1), t.TempDir(), t.TempDir()
	boot := func(dir string) {
		s.kafka.Close()
		kafka, err := stack.StartKafka(stack.KafkaOptions{Dir: dir, Topics: []string{"events"}, Partitions: 1})
		noError(t, err)
		t.Cleanup(kafka.Close)
		s.use(kafka)
	}
	boot(disk)
	s.like(10)
	s.kafka.Close()
	noError(t, os.CopyFS(backup, os.DirFS(disk)))
	boot(disk)
	s.like(10)
	count(s)
	boot(backup)
	s.kafka.ShufflePartitionLeaders()
	return s
}

// With 25 new records, only the epoch shows that the log has changed.
func TestTruncation(t *testing.T) {
	t.Parallel()
	for fresh, want := range map[int][2]string{3: {"23", "13"}, 25: {"45", "35"}} {
		s := truncated(t, func(s *site) { s.drain() })
		s.like(fresh)
		s.configure(withNewcomer) // which starts below the cut, on the same lane
		for _, args := range [][]string{{"run"}, drain, {"status"}} {
			s.refused(args, "truncated at offset 10", "headcount source resume events")
		}
		contains(t, s.run("source", "resume", "events"), "events/0 from offset 10")
		contains(t, s.run("source", "resume", "events"), "No checkpoint")
		s.drain()
		s.want(totalLikes, want[0])
		s.want(newcomer, want[1])
		s.replay()
		s.want(totalLikes, want[0])
	}
}

func TestACutIsRefusedOnceAnotherMetricHasPassedIt(t *testing.T) {
	t.Parallel()
	const off = "{enabled: false}"
	s := truncated(t, func(s *site) {
		s.drain("--config=" + s.file("alone.yaml", "metrics: {again: {kind: zset, types: [like], key: item}, likes: "+off+
			", views: "+off+", visitors: "+off+", attendance: "+off+", followers: "+off+", online: "+off+", comments: "+off+"}"))
	})
	s.like(25)
	s.drain()
	s.configure(withNewcomer)
	s.refused(drain, "headcount source resume events")
	s.refused([]string{"source", "resume", "events"}, "headcount metric rebuild again")
	s.run("metric", "rebuild", "again")
	s.drain()
	s.want(totalLikes, "35")
	s.want(newcomer, "35")
}

func TestACutHoldsUnderEveryNameOfItsLog(t *testing.T) {
	t.Parallel()
	const alias = "--kafka.cluster=alias"
	s := truncated(t, func(s *site) { s.drain(); s.drain(alias) })
	s.like(3)
	s.run("source", "resume", "events", alias)
	s.drain(alias)
	s.like(5)
	s.drain()
	s.want(totalLikes, "28")
}

func TestABrokerThatBeginsToGiveTopicIDs(t *testing.T) {
	t.Parallel()
	s, disk := newSite(t, 2), t.TempDir()
	boot := func(dir string, withIDs bool) {
		s.kafka.Close()
		versions := kversion.Tip()
		if !withIDs {
			versions.SetMaxKeyVersion(int16(kmsg.Metadata), 9)
			versions.SetMaxKeyVersion(int16(kmsg.Fetch), 11)
			versions.SetMaxKeyVersion(int16(kmsg.Produce), 8)
		}
		kafka, err := stack.StartKafka(stack.KafkaOptions{Dir: dir, Topics: []string{"events"}, Partitions: 2}, kfake.MaxVersions(versions))
		noError(t, err)
		t.Cleanup(kafka.Close)
		s.use(kafka)
	}
	boot(disk, false)
	s.like(10)
	s.drain()

	boot(t.TempDir(), true)
	s.like(2)
	s.refused(drain, "headcount source new events")

	// A rolling upgrade has brokers of both kinds.
	for _, withIDs := range []bool{true, false, true} {
		boot(disk, withIDs)
		s.like(2)
		s.run("status")
		s.drain()
	}
	s.want(totalLikes, "16")

	boot(t.TempDir(), true)
	s.like(100)
	s.refused(drain, "has id", "headcount source new events")
}
