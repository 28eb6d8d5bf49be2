package worker

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/headcount/headcount/ingest"
)

// BenchmarkCounting is a counter with no server: a day of events, from record to snapshot.
func BenchmarkCounting(b *testing.B) {
	const events = 250_000
	for name, user := range map[string]string{"integers": "%d", "uuids": `"%08x-aaaa-4000-8000-0123456789ab"`} {
		b.Run(name, func(b *testing.B) {
			random := rand.New(rand.NewPCG(1, 2))
			pages, records := rand.NewZipf(random, 1.1, 1, 19_999), make([]ingest.Record, events)
			for i := range records {
				value := fmt.Appendf(nil, `{"type":"page_view","ts":%d,"user":`+user+`,"page":"/articles/%d"}`,
					1709251200000+i, random.IntN(events), pages.Uint64())
				records[i] = ingest.Record{Offset: int64(i), Time: -1, Value: value}
			}
			for b.Loop() {
				w := newWorld(baseWith(b, nil), 1)
				w.store.pause = func() bool { return true }
				s, err := w.open(w.newWriter().Worker)
				if err != nil {
					b.Fatal(err)
				}
				c := s.counters[0]
				for chunk := range slices.Chunk(records, 1024) {
					if _, err := c.count(context.Background(), c.lanes[0], chunk); err != nil {
						b.Fatal(err)
					}
				}
				s.takeSnapshot()
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*events), "ns/event")
		})
	}
}
