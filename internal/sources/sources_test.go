package sources_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/headcount/headcount/internal/registry"
	"github.com/headcount/headcount/internal/servers/stack"
	"github.com/headcount/headcount/internal/sources"
	"github.com/headcount/headcount/internal/update"
	"github.com/headcount/headcount/test/testrig"
	"github.com/headcount/headcount/test/testrig/inprocess"
)

func TestMain(m *testing.M) { testrig.Main(m) }

func logs(s *inprocess.Site) sources.Logs { return sources.Logs(s.Planner()) }

func TestAChangedTopicID(t *testing.T) {
	for answer, want := range map[string]string{"new": "[[25]]", "same": "[[15]]"} {
		t.Run(answer, func(t *testing.T) {
			s, ctx := inprocess.New(t), t.Context()
			s.Kafka = testrig.Kafka(t, 2)
			s.Like(10)
			s.Drain()
			s.Refused(logs(s).New(ctx, "events"), "nothing was changed")

			s.Kafka = testrig.Kafka(t, 2)
			s.Like(15)
			s.Refused(s.TryDrain(), "headcount source new events", "headcount source same events")
			_, err := s.Planner().Status(ctx)
			s.Refused(err, "headcount source new events")
			if answer == "new" {
				s.Must(logs(s).New(ctx, "events"))
			} else {
				s.Must(logs(s).Same(ctx, "events", ""))
			}
			s.Drain()
			s.Expect(inprocess.TotalLikes, want)
			s.Replay()
			s.Expect(inprocess.TotalLikes, want)
		})
	}
}

func TestOneLogUnderAnotherNameIsNotCountedAgain(t *testing.T) {
	s := inprocess.New(t)
	s.Like(5)
	s.Drain()
	s.With("kafka.cluster=renamed").Drain()
	s.Expect(inprocess.TotalLikes, "[[5]]")

	mirror := s.With("kafka.cluster=mirror")
	mirror.Kafka = testrig.Kafka(t, 1)
	mirror.Like(3)
	s.Refused(logs(mirror).Same(t.Context(), "events", "events"), "ends at offset 3, and 5 was counted")
	mirror.Like(4)
	s.Must(logs(mirror).Same(t.Context(), "events", "events"))
	mirror.Drain()
	s.Expect(inprocess.TotalLikes, "[[7]]")

	elsewhere := s.With("kafka.cluster=elsewhere")
	elsewhere.Kafka = testrig.Kafka(t, 1)
	elsewhere.Like(100)
	elsewhere.Drain()
	s.Expect(inprocess.TotalLikes, "[[107]]")
}

// truncated counts a log of 20 likes, which then loses its last 10.
func truncated(t *testing.T, count func(*inprocess.Site)) *inprocess.Site {
	s := inprocess.New(t)
	use := func(kafka *stack.Kafka) { s.Kafka = kafka }
	testrig.Truncate(t, use, func() { s.Like(10) }, func() { count(s) })
	return s
}

// With 25 new records, only the epoch shows that the log has changed.
func TestTruncation(t *testing.T) {
	for fresh, want := range map[int][2]string{3: {"[[23]]", "[[13]]"}, 25: {"[[45]]", "[[35]]"}} {
		t.Run(fmt.Sprint(fresh), func(t *testing.T) {
			s := truncated(t, (*inprocess.Site).Drain).WithFile(inprocess.Newcomer) // which starts below the cut, on the same lane
			s.Like(fresh)
			drained := s.TryDrain()
			_, status := s.Planner().Status(t.Context())
			for _, err := range []error{drained, status} {
				s.Refused(err, "truncated at offset 10", "headcount source resume events")
			}
			for _, want := range [][]registry.Cut{{{At: 10}}, nil} {
				if cuts, err := logs(s).Resume(t.Context(), "events"); err != nil || !slices.Equal(cuts, want) {
					t.Errorf("it goes on from %v: %v", cuts, err)
				}
			}
			s.Drain()
			s.Expect(inprocess.TotalLikes, want[0])
			s.Expect(inprocess.NewcomerLikes, want[1])
			s.Replay()
			s.Expect(inprocess.TotalLikes, want[0])
		})
	}
}

func TestACutIsRefusedOnceAnotherMetricHasPassedIt(t *testing.T) {
	s := truncated(t, func(s *inprocess.Site) {
		alone := s.WithFile(inprocess.Newcomer)
		for _, m := range s.Config().Metrics {
			alone = alone.With("metrics." + m.Name + ".enabled=false")
		}
		alone.Drain()
	})
	s.Like(25)
	s.Drain()
	s = s.WithFile(inprocess.Newcomer)
	s.Refused(s.TryDrain(), "headcount source resume events")
	_, err := logs(s).Resume(t.Context(), "events")
	s.Refused(err, "headcount metric rebuild again")
	s.Must(update.Updater(s.Planner()).Rebuild(t.Context(), "again", false))
	s.Drain()
	s.Expect(inprocess.TotalLikes, "[[35]]")
	s.Expect(inprocess.NewcomerLikes, "[[35]]")
}

func TestACutHoldsUnderEveryNameOfItsLog(t *testing.T) {
	const alias = "kafka.cluster=alias"
	s := truncated(t, func(s *inprocess.Site) {
		s.Drain()
		s.With(alias).Drain()
	})
	s.Like(3)
	_, err := logs(s.With(alias)).Resume(t.Context(), "events")
	s.Must(err)
	s.With(alias).Drain()
	s.Like(5)
	s.Drain()
	s.Expect(inprocess.TotalLikes, "[[28]]")
}

func TestABrokerThatBeginsToGiveTopicIDs(t *testing.T) {
	s, disk := inprocess.New(t), t.TempDir()
	boot := func(dir string, withIDs bool) {
		s.Kafka.Close()
		versions := kversion.Tip()
		if !withIDs {
			versions.SetMaxKeyVersion(int16(kmsg.Metadata), 9)
			versions.SetMaxKeyVersion(int16(kmsg.Fetch), 11)
			versions.SetMaxKeyVersion(int16(kmsg.Produce), 8)
		}
		s.Kafka = testrig.KafkaIn(t, dir, 2, kfake.MaxVersions(versions))
	}
	boot(disk, false)
	s.Like(10)
	s.Drain()

	boot(t.TempDir(), true)
	s.Like(2)
	s.Refused(s.TryDrain(), "headcount source new events")

	// A rolling upgrade has brokers of both kinds.
	for _, withIDs := range []bool{true, false, true} {
		boot(disk, withIDs)
		s.Like(2)
		_, err := s.Planner().Status(t.Context())
		s.Must(err)
		s.Drain()
	}
	s.Expect(inprocess.TotalLikes, "[[16]]")

	boot(t.TempDir(), true)
	s.Like(100)
	s.Refused(s.TryDrain(), "has id", "headcount source new events")
}
