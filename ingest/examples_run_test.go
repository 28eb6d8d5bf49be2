package ingest_test

import (
	"testing"

	"github.com/headcount/headcount/test/testrig"
)

func TestTheCursorsExample(t *testing.T) {
	brokers := testrig.Kafka(t, 1).Brokers
	t.Setenv("HEADCOUNT_KAFKA_BROKERS", brokers[0])
	testrig.Produce(t, brokers, "events", [][]byte{[]byte("a"), []byte("b")})
	testrig.ExamplePrints(t, ExampleCursor, "0: a\n1: b\n")
}
