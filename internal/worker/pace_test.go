package worker

import (
	"testing"
	"time"

	"github.com/headcount/headcount/ingest"
)

func TestOnlyALongBacklogGetsMoreCounters(t *testing.T) {
	for _, c := range []struct {
		name          string
		counted, left int64
		want          int
	}{
		{"keeping up", 1_000_000, 0, 1},
		{"the start of a burst", 10, 100_000, 1},
		{"five seconds behind", 5_000_000, 5_000_000, 1},
		{"a minute behind", 5_000_000, 60_000_000, 8},
		{"waiting for a restore", 0, 1_000_000, 8},
	} {
		s, _ := restarted(t, new(storedDays))
		w := s.worker
		w.pace = pace{usual: 1, most: 8}
		s.lanes[0].snapshotAt = s.milepost.offsets + c.counted
		s.milepost.at = time.Now().Add(-5 * time.Second)
		for index := range int32(2) {
			at := ingest.Partition{Topic: "events", Index: index}
			w.Monitor.lags.checkpointed(at, 7)
			w.Monitor.lags.sawEnd(at, 7+c.left/2)
		}
		if reopens := s.heedBacklog(); w.counters != c.want || reopens != (c.want > 1) {
			t.Errorf("%s: got %d counters, and a new session is %t; want %d", c.name, w.counters, reopens, c.want)
		}
	}
}
