package e2e

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headcount/headcount/internal/servers/stack"
	"github.com/headcount/headcount/test/testrig"
	"github.com/headcount/headcount/test/testrig/recount"
)

// behind puts the site on a server of its own, which the program reaches over HTTP, unless meddle answers first.
func (s *site) behind(meddle func(w http.ResponseWriter, r *http.Request, body []byte) (answered bool)) {
	server, err := stack.StartClickHouse(s.t.Context(), stack.ClickHouseOptions{})
	noError(s.t, err)
	s.t.Cleanup(func() { _ = server.Close() })
	forward := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: server.HTTP})
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		if !meddle(w, r, body) {
			forward.ServeHTTP(w, r)
		}
	}))
	s.t.Cleanup(proxy.Close)
	s.dsn = server.DSN("headcount")
	s.set("clickhouse.dsn", proxy.URL+"/headcount")
}

func TestLongInsertsAreSentInPieces(t *testing.T) {
	testrig.Long(t)
	t.Parallel()
	for name, fail := range map[string]func(http.ResponseWriter, *http.Request){
		"refused":   func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusRequestEntityTooLarge) },
		"timed out": func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, want := newSite(t, 2), recount.New()
			var failed, itemInserts atomic.Int64
			s.behind(func(w http.ResponseWriter, r *http.Request, body []byte) bool {
				if len(body) > 300_000 {
					failed.Add(1)
					fail(w, r)
					return true
				}
				if strings.Contains(r.URL.Query().Get("query"), "INSERT INTO items") {
					itemInserts.Add(1)
				}
				return false
			})
			s.run("migrate")
			s.produce(recount.NewEvents(5, 3, 20_000, 5000).Take(50_000, want))
			s.drain("--flush.interval=1h", "--clickhouse.timeout=5s")
			want.Check(t, s.dsn)
			if failed.Load() == 0 || itemInserts.Load() != 1 {
				t.Errorf("%d inserts failed, and the small table was sent %d times", failed.Load(), itemInserts.Load())
			}
		})
	}
}

func TestHundredsOfPartitionsShareRequests(t *testing.T) {
	t.Parallel()
	s, want, events := newSite(t, 300, kfake.NumBrokers(3)), recount.New(), recount.NewEvents(3, 2, 5000, 50)
	s.env = append(s.env, "GOMAXPROCS=6")
	var fetches, partitions atomic.Int64
	s.kafka.ControlKey(int16(kmsg.Fetch), func(req kmsg.Request) (kmsg.Response, error, bool) {
		fetches.Add(1)
		partitions.Add(int64(len(req.(*kmsg.FetchRequest).Topics[0].Partitions)))
		return nil, nil, false
	})
	for range 2 {
		s.produce(events.Take(15_000, want))
		s.drain()
	}
	want.Check(t, s.dsn)
	if partitions.Load() < 10*fetches.Load() {
		t.Errorf("%d fetches asked for only %d partitions in all", fetches.Load(), partitions.Load())
	}
}

func TestLongHugeRecordIsCutOrRefusedByName(t *testing.T) {
	testrig.Long(t)
	t.Parallel()
	for name, codec := range map[string]kgo.CompressionCodec{"plain": kgo.NoCompression(), "lz4": kgo.Lz4Compression()} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t, 1, kfake.BrokerConfigs(map[string]string{"message.max.bytes": "100000000"}))
			producer, err := kgo.NewClient(kgo.SeedBrokers(s.kafka.Brokers...), kgo.ProducerBatchCompression(codec),
				kgo.ProducerBatchMaxBytes(50<<20))
			noError(t, err)
			defer producer.Close()
			noError(t, producer.ProduceSync(t.Context(), &kgo.Record{Topic: "events", Value: make([]byte, 20<<20)}).FirstErr())
			s.like(1)

			s.refused([]string{"run", "--drain", "--memory.limit=32MiB"}, "events/0", "half of memory.limit")
			s.drain("--memory.limit=64MiB")
			s.want("SELECT length(payload), reason FROM dead_letters",
				fmt.Sprint(1<<20, "|the record is over 4 MiB (only its first MiB is kept)"))
			s.want("SELECT sum(score) FROM likes_daily", "1")
		})
	}
}
