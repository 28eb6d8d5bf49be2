package sinks_test

import (
	"testing"

	"github.com/headcount/headcount/test/testrig"
)

func TestTheStoresExample(t *testing.T) {
	t.Setenv("HEADCOUNT_CLICKHOUSE_DSN", testrig.ClickHouse(t))
	testrig.ExamplePrints(t, ExampleStore, "article:1 3\n")
}
