package dedupe

import (
	"testing"

	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/ingest"
)

func TestTrafficGetsAQuarterMoreInRoundNumbers(t *testing.T) {
	for d, want := range map[demand]int{
		{least: 47_934, needs: 47_934}: 47_934, {least: 47_934, needs: 47_934, outgrown: true}: 60_000,
		{least: 47_934, needs: 70_002}: 88_000, {least: 47_934, needs: 70_100}: 88_000, {least: 88_000, needs: 100_002}: 130_000,
	} {
		if got := d.withRoom(); got != want {
			t.Errorf("%+v: got %d, want %d", d, got, want)
		}
	}
}

func TestTheMemoryThatARefusalNamesIsEnough(t *testing.T) {
	s := &sizing{Sizer: Sizer{Config: new(config.Config)}, floor: 47_934, demands: []demand{{topic: ingest.Topic{Partitions: 200}}}}
	if !s.fit([]int{s.floor}) {
		t.Error("what no traffic has raised is refused")
	}
	busy := []int{70_002}
	if got := s.memoryFor(busy); got != "raise memory.limit to 605MiB" {
		t.Error(got)
	}
	for mebibytes, want := range map[config.Bytes]bool{604: false, 605: true} {
		s.Config.Memory.Limit = mebibytes << 20
		if s.fit(busy) != want {
			t.Errorf("in %d MiB: %t", mebibytes, !want)
		}
	}
	s.held = 1 << 20
	if s.fit(busy) {
		t.Error("the ids of other revisions take no room")
	}
}
