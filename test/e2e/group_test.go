package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headcount/headcount/test/testrig"
)

func (s *site) awaitMembers(n int) {
	s.t.Helper()
	admin := s.admin()
	eventually(s.t, fmt.Sprint(n, " members"), func() bool {
		groups, err := admin.DescribeGroups(s.t.Context(), "headcount")
		return err == nil && groups["headcount"].State == "Stable" && len(groups["headcount"].Members) == n
	})
}

// neighbour is an installation with the same Kafka and a database of its own.
func (s *site) neighbour() *site {
	dsn := testrig.ClickHouse(s.t)
	other := s.with(s.t, "clickhouse.dsn="+dsn)
	other.dsn = dsn
	other.run("migrate")
	return other
}

func TestInstallationsInOneGroupEachCountAll(t *testing.T) {
	t.Parallel()
	s := newSite(t, 4)
	s.set("flush.interval", "50ms")
	first := s.start("run")
	first.await("assigned")
	fresh, clone := s.neighbour(), s.neighbour()
	for _, table := range s.tables() {
		clone.post(fmt.Sprintf("INSERT INTO %s SELECT * FROM %s.%[1]s", table, s.database()), nil)
	}
	peer := s.with(t).work()
	fresh.start("run")
	clone.start("run")
	s.awaitMembers(4)

	s.like(40)
	for _, installation := range []*site{s, fresh, clone} {
		installation.awaitCell(totalLikes, "40")
	}
	first.await("its own kafka.group")
	// Workers of one installation still share the work.
	awaitPage(t, peer+"/metrics", "headcount_records_read_total 20\n")
}

func TestMembersWithOtherIgnoreRulesAreToldOf(t *testing.T) {
	t.Parallel()
	s := newSite(t, 2)
	first := s.start("run")
	first.await("assigned")
	s.start("run", "--config="+s.file("bots.yaml", "ignore: {bots: {field: agent, matches: bot}}"))
	first.await("other ignore rules")
}

func TestAMemberThatLacksAMetricTakesNothingFromIt(t *testing.T) {
	t.Parallel()
	s := newSite(t, 4)
	s.set("flush.interval", "50ms")
	s.start("run", "--config="+s.file("more.yaml", withNewcomer)).await("assigned")
	lacking := s.start("run")
	lacking.await("assigned")
	s.awaitMembers(2)
	s.like(40)
	s.awaitCell(newcomer, "40")
	s.awaitCell(totalLikes, "40")
	lacking.await("metric=again")
	contains(t, s.told("status"), "stand still", "metric=again")
}

// To the group, a worker of schema version 3 is such a program.
func TestAnotherProgramInTheGroupLosesNothingAndTakesNothing(t *testing.T) {
	t.Parallel()
	for _, leader := range []string{"the other", "the worker"} {
		s := newSite(t, 4)
		if leader == "the worker" {
			s.start("run", "--flush.interval=50ms").await("assigned")
		}
		other, err := kgo.NewClient(kgo.SeedBrokers(s.kafka.Brokers...), kgo.ConsumerGroup("headcount"), kgo.ConsumeTopics("events"),
			kgo.Balancers(kgo.RangeBalancer()), kgo.DisableAutoCommit(), kgo.HeartbeatInterval(100e6))
		noError(t, err)
		t.Cleanup(other.Close)
		if leader == "the other" {
			s.awaitMembers(1)
			s.start("run", "--flush.interval=50ms")
		}
		s.awaitMembers(2)
		s.like(40)
		s.awaitCell(totalLikes, "40")
		read := 0
		eventually(t, "the other program to read all", func() bool {
			read += other.PollFetches(nil).NumRecords() //nolint:staticcheck // a nil context takes only what is there
			return read == 40
		})
		if offsets, err := s.admin().FetchOffsets(t.Context(), "headcount"); err != nil || offsets["events"][0].At > 0 {
			t.Errorf("the other program's offsets were moved: %v, %v", offsets, err)
		}
	}
}

func TestADeletedTopicStaysDeleted(t *testing.T) {
	t.Parallel()
	s := newSite(t, 3, kfake.AllowAutoTopicCreation())
	var asked atomic.Bool
	s.kafka.ControlKey(int16(kmsg.Metadata), func(req kmsg.Request) (kmsg.Response, error, bool) {
		if m := req.(*kmsg.MetadataRequest); m.AllowAutoTopicCreation || m.Version < 4 {
			asked.Store(true)
		}
		return nil, nil, false
	})
	address := s.work("--flush.interval=50ms")
	_, err := s.admin().DeleteTopic(t.Context(), "events")
	noError(t, err)
	eventually(t, "the worker to miss the topic", func() bool {
		status, body := get(address + "/readyz")
		return status != http.StatusOK && strings.Contains(body, "does not exist") || s.kafka.TopicInfo("events") != nil
	})
	if asked.Load() || s.kafka.TopicInfo("events") != nil {
		t.Error("a request for metadata allowed the topic to be created")
	}
}
