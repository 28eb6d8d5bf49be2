package e2e

import (
	"syscall"
	"testing"

	"github.com/headcount/headcount/test/testrig"
)

func TestATopicMadeAgainUnderARunningWorker(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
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

func TestTheCommandsThatSayWhatBecameOfALog(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	testrig.Truncate(t, s.use, func() { s.like(10) }, func() { s.drain() })
	s.like(3)
	for _, command := range []string{"run", "status"} {
		s.refused([]string{command}, "truncated at offset 10", "headcount source resume events")
	}
	contains(t, s.run("source", "resume", "events"), "events/0 from offset 10")
	contains(t, s.run("source", "resume", "events"), "No checkpoint")
	s.drain()

	s.use(testrig.Kafka(t, 1))
	s.like(5)
	s.run("source", "new", "events")
	s.drain()

	s.use(testrig.Kafka(t, 1))
	s.set("kafka.cluster", "mirror")
	s.like(7)
	s.run("source", "same", "events", "--as=events")
	s.drain()
	s.want(totalLikes, "30")
}
