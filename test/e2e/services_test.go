package e2e

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/headcount/headcount/test/testrig/recount"
)

func without(versions *kversion.Versions, keys ...kmsg.Key) kfake.Opt {
	for _, key := range keys {
		versions.SetMaxKeyVersion(int16(key), -1)
	}
	return kfake.MaxVersions(versions)
}

// Event Hubs has listed the requests of Kafka 1.0, less a few. This is kfake with that list, and not the service.
func TestABrokerWithFewRequests(t *testing.T) {
	t.Parallel()
	s := newSite(t, 2, without(kversion.V1_0_0(), kmsg.OffsetForLeaderEpoch, kmsg.DescribeConfigs))
	want, events := recount.New(), recount.NewEvents(5, 2, 100, 10)
	s.produce(events.Take(300, want))
	s.drain()
	s.produce(events.Take(300, want))
	contains(t, s.told("run", "--drain", "--kafka.rack", "b"),
		"lacks OffsetForLeaderEpoch", "lacks DescribeConfigs", "kafka.rack has no effect, as the broker cannot")
	want.Check(t, s.dsn)
}

func TestABrokerThatLacksWhatIsNeededIsRefusedAtTheStart(t *testing.T) {
	t.Parallel()
	newSite(t, 1, without(kversion.V3_0_0(), kmsg.DescribeGroups)).refused([]string{"run"}, "DescribeGroups", "offers none")
	newSite(t, 1, without(kversion.V0_10_2())).refused([]string{"run"}, "Fetch", "Metadata", "Kafka 2.3")
}
