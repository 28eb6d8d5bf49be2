package propose

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/internal/servers/stack"
	"github.com/headcount/headcount/test/testrig"
)

func newest(t *testing.T, k *stack.Kafka, records int) (values []string, _ error) {
	cfg, err := config.Load("", map[string]any{"kafka.brokers": k.Brokers})
	if err != nil {
		t.Fatal(err)
	}
	s, err := Newest(t.Context(), cfg, records)
	if s.Failure != nil {
		t.Error(s.Failure)
	}
	for _, r := range s.Records {
		values = append(values, string(r.Value))
	}
	slices.Sort(values)
	return values, err
}

func numbered(from, to int) (values [][]byte) {
	for i := from; i < to; i++ {
		values = append(values, fmt.Appendf(nil, "%04d", i))
	}
	return values
}

func TestNewestPassesOverWhatWasNotCommitted(t *testing.T) {
	t.Parallel()
	k := testrig.Kafka(t, 2)
	k.ControlKey(int16(kmsg.JoinGroup), func(kmsg.Request) (kmsg.Response, error, bool) {
		t.Error("it joined a group")
		return nil, nil, false
	})
	if _, err := newest(t, k, 4); err == nil || !strings.Contains(err.Error(), "no committed record in events") {
		t.Errorf("an empty topic gives %v", err)
	}
	testrig.Produce(t, k.Brokers, "events", numbered(0, 100))
	client, err := kgo.NewClient(kgo.SeedBrokers(k.Brokers...), kgo.DefaultProduceTopic("events"), kgo.TransactionalID("t"),
		kgo.RecordPartitioner(kgo.RoundRobinPartitioner()))
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	transact := func(values [][]byte, ends ...kgo.TransactionEndTry) {
		var records []*kgo.Record
		for _, value := range values {
			records = append(records, kgo.SliceRecord(value))
		}
		err := client.BeginTransaction()
		if err == nil {
			err = client.ProduceSync(t.Context(), records...).FirstErr()
		}
		if err == nil && ends != nil {
			err = client.EndTransaction(t.Context(), ends[0])
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	transact(numbered(100, 102), kgo.TryCommit)
	transact(numbered(200, 400), kgo.TryAbort)
	transact(numbered(400, 410))
	if got, err := newest(t, k, 4); err != nil || !slices.Equal(got, []string{"0098", "0099", "0100", "0101"}) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestNewestIsBounded(t *testing.T) {
	t.Parallel()
	wide := testrig.Kafka(t, 300, kfake.NumBrokers(2))
	testrig.Produce(t, wide.Brokers, "events", numbered(0, 3000))
	if got, err := newest(t, wide, 2*mostPartitions); err != nil || len(got) != 2*mostPartitions || got[0] < "2400" {
		t.Errorf("got %q, %v", got, err)
	}

	heavy := testrig.Kafka(t, 1)
	value := []byte(strings.Repeat("x", mostBytes/40))
	testrig.Produce(t, heavy.Brokers, "events", append(slices.Repeat([][]byte{value}, 60), []byte("last")))
	if got, err := newest(t, heavy, 100); err != nil || len(got) < 40 || len(got) > 42 || got[0] != "last" {
		t.Errorf("got %d records, %v", len(got), err)
	}
}
