package dedupe_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headcount/headcount/ingest"
	"github.com/headcount/headcount/internal/dedupe"
	"github.com/headcount/headcount/internal/registry"
	"github.com/headcount/headcount/test/testrig"
	"github.com/headcount/headcount/test/testrig/inprocess"
)

func TestMain(m *testing.M) { testrig.Main(m) }

// crowded has so many partitions that each gets 47,934 ids, unless its traffic asks for more.
func crowded(t *testing.T) *inprocess.Site {
	s := inprocess.New(t).With("dedupe.id=n")
	s.Kafka = testrig.Kafka(t, 200)
	return s
}

// sendSpread puts likes into a partition, two to a record, at even steps over some time.
func sendSpread(s *inprocess.Site, partition int32, likes int, start time.Time, over time.Duration) {
	client, err := kgo.NewClient(kgo.SeedBrokers(s.Kafka.Brokers...), kgo.DefaultProduceTopic("events"),
		kgo.RecordPartitioner(kgo.ManualPartitioner()))
	s.Must(err)
	defer client.Close()
	const like = `{"type":"like","item":"a","ts":"2024-03-07","n":%d}`
	var records []*kgo.Record
	for id := 0; id < likes; id += 2 {
		records = append(records, &kgo.Record{Partition: partition, Value: fmt.Appendf(nil, like+"\n"+like, id, id+1),
			Timestamp: start.Add(over / time.Duration(likes) * time.Duration(id))})
	}
	s.Must(client.ProduceSync(s.T.Context(), records...).FirstErr())
}

const chosen = "SELECT DISTINCT body FROM registry WHERE kind = 'max ids'"

func TestARecordThatIsDatedAheadDoesNotChangeMaxIDs(t *testing.T) {
	for want, onTheBusiestDay := range map[string]int{"47934": 2, "110000": 80_000} {
		t.Run(want, func(t *testing.T) {
			s := crowded(t)
			const week = 7 * 24 * time.Hour
			sendSpread(s, 0, 2, time.Now().Add(48*time.Hour), 0)
			sendSpread(s, 0, 140_000, time.Now().Add(-week), week)
			sendSpread(s, 1, 2+onTheBusiestDay, time.Now().Add(-30*time.Hour), 20*time.Hour)
			_, err := s.Planner().First(t.Context())
			s.Must(err)
			s.Expect(chosen, "[["+want+"]]")
		})
	}
}

// An import stores its metric first. Until that has read a record, the others have nothing to catch up with.
func TestAnImportLeavesRoomForTheFirstWorkersIDs(t *testing.T) {
	s := crowded(t)
	sendSpread(s, 0, 70_000, time.Now().Add(-30*time.Hour), 20*time.Hour)
	likes, err := s.Config().Metric("likes")
	s.Must(err)
	_, err = s.Planner().Register(t.Context(), likes)
	s.Must(err)
	s.Drain()
	s.Expect(inprocess.TotalLikes, "[[70000]]")
}

func TestALateRivalCannotReplaceTheChosenMaxIDs(t *testing.T) {
	s := inprocess.New(t).With("dedupe.id=n")
	s.Must(registry.Bind(t.Context(), s.DB, s.Registry(), "events", registry.Source{ID: 1}))
	sizer, seen := dedupe.Sizer(s.Planner()), s.Registry()
	for partitions := 200; partitions < 208; partitions++ { // which gives other numbers, and some a higher id than the first
		_, err := sizer.ChooseForSources(t.Context(), seen, []ingest.Topic{{Name: "events", Partitions: partitions}}, sizer.Config.Input)
		s.Must(err)
	}
	s.Expect(chosen, "[[47934]]")
}
