package hll

import (
	"fmt"
	"testing"

	"github.com/headcount/headcount/internal/metric"
)

func TestAuditSample(t *testing.T) {
	// The middle range is four binomial deviations about 1000.
	for sample, want := range map[float64][2]int{0: {0, 0}, 0.0625: {878, 1122}, 1: {16000, 16000}} {
		a, n := newAudit(&metric.Definition{AuditSample: sample}), 0
		for i := range 16000 {
			if a.covers(fmt.Append(nil, "/page/", i)) {
				n++
			}
		}
		if n < want[0] || n > want[1] {
			t.Errorf("a sample of %v took %d keys", sample, n)
		}
	}
}
