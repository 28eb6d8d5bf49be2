package ingest

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/internal/retry"
	"github.com/headcount/headcount/internal/servers/stack"
	"github.com/headcount/headcount/test/testrig"
)

var beginning = Place{Epoch: -1}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t testing.TB, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("got %+v, want %+v", got, want)
	}
}

// rig is a cluster whose topic "events" has one partition, and a Client of it.
type rig struct {
	*stack.Kafka
	t      *testing.T
	client *Client
}

func newRig(t *testing.T, opts ...kfake.Opt) rig {
	t.Parallel()
	r := rig{Kafka: testrig.Kafka(t, 1, opts...), t: t}
	r.client = r.connect("events")
	return r
}

func (r rig) connect(topics ...string) *Client {
	c, err := NewClient(config.Kafka{Brokers: r.Brokers, Topics: topics, Group: "g", SessionTimeout: 6 * time.Second})
	must(r.t, err)
	r.t.Cleanup(c.Close)
	return c
}

func (r rig) producer(opts ...kgo.Opt) *kgo.Client {
	p, err := kgo.NewClient(append(opts, kgo.SeedBrokers(r.Brokers...), kgo.DefaultProduceTopic("events"), kgo.ManualFlushing())...)
	must(r.t, err)
	r.t.Cleanup(p.Close)
	return p
}

// send writes one batch.
func (r rig) send(p *kgo.Client, records ...*kgo.Record) {
	var first kgo.FirstErrPromise
	for _, record := range records {
		p.Produce(r.t.Context(), record, first.Promise())
	}
	must(r.t, errors.Join(p.Flush(r.t.Context()), first.Err()))
}

func words(s string) (records []*kgo.Record) {
	for word := range strings.FieldsSeq(s) {
		records = append(records, kgo.StringRecord(word))
	}
	return records
}

func (r rig) cursor(from Place, maxBytes int) *Cursor {
	topics, err := r.client.Topics(r.t.Context())
	must(r.t, err)
	return r.client.Cursor(topics[0], 0, from, maxBytes)
}

// read fetches up to an offset as a worker would, and returns the passing errors too.
func (r rig) read(c *Cursor, end int64, visit func(*Record)) (retried []error, err error) {
	ctx, cancel := context.WithTimeout(r.t.Context(), 20*time.Second)
	defer cancel()
	var f Fetch
	for c.place.Offset < end {
		from := c.place.Offset
		switch err := c.Fetch(ctx, &f); {
		case err == nil:
			f.Each(from, func(record *Record) bool { visit(record); return true })
		case errors.Is(err, ErrMoved), errors.As(err, new(Truncation)), retry.Refused(err), !retry.Sleep(ctx, 10*time.Millisecond):
			return retried, err
		default:
			retried = append(retried, err)
		}
	}
	return retried, nil
}

func (r rig) expect(c *Cursor, end int64, want string) {
	r.t.Helper()
	var got []string
	_, err := r.read(c, end, func(record *Record) { got = append(got, show(record)) })
	must(r.t, err)
	equal(r.t, strings.Join(got, " "), want)
	equal(r.t, c.place.Offset, end)
}

func (r rig) expectError(c *Cursor, want error) {
	r.t.Helper()
	_, err := r.read(c, c.place.Offset+1, func(record *Record) { r.t.Errorf("read %s", show(record)) })
	equal(r.t, err, want)
}

func show(r *Record) string {
	if r.Damage != nil {
		return fmt.Sprintf("%d:lost", r.Offset)
	}
	return fmt.Sprintf("%d:%s", r.Offset, r.Value)
}

func TestCodecsKeepEveryField(t *testing.T) {
	for name, codec := range map[string]kgo.CompressionCodec{
		"none": kgo.NoCompression(), "gzip": kgo.GzipCompression(), "snappy": kgo.SnappyCompression(),
		"lz4": kgo.Lz4Compression(), "zstd": kgo.ZstdCompression(),
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			p, now := r.producer(kgo.ProducerBatchCompression(codec)), time.Now()
			var want []*kgo.Record
			for range 2 {
				batch := []*kgo.Record{
					{Key: []byte("k"), Value: []byte("v"), Timestamp: now, Headers: []kgo.RecordHeader{{Key: "h"}}},
					{Key: []byte("tombstone"), Timestamp: now.Add(-time.Hour)},
					{Value: slices.Repeat([]byte("long "), 120_000), Timestamp: now.Add(time.Minute)},
				}
				r.send(p, batch...)
				want = append(want, batch...)
			}
			n := 0
			_, err := r.read(r.cursor(beginning, 1<<20), 6, func(got *Record) {
				w := want[n]
				equal(t, []any{got.Topic, got.Offset, got.Time, got.Key, got.Value},
					[]any{"events", w.Offset, w.Timestamp.UnixMilli(), w.Key, w.Value})
				n++
			})
			must(t, err)
			equal(t, n, len(want))
		})
	}
}

func TestStartMidBatch(t *testing.T) {
	r := newRig(t)
	r.send(r.producer(), words("a b c d")...)
	r.expect(r.cursor(Place{2, -1}, 1<<20), 4, "2:c 3:d")
}

func TestTransactions(t *testing.T) {
	r := newRig(t)
	p, q := r.producer(kgo.TransactionalID("p")), r.producer(kgo.TransactionalID("q"))
	begin := func(p *kgo.Client, values string) {
		must(t, p.BeginTransaction())
		r.send(p, words(values)...)
	}
	end := func(p *kgo.Client, how kgo.TransactionEndTry) { must(t, p.EndTransaction(t.Context(), how)) }
	begin(p, "no no")
	begin(q, "a")
	r.send(p, words("no")...)
	end(p, kgo.TryAbort)
	begin(p, "b")
	end(q, kgo.TryCommit)
	end(p, kgo.TryCommit)
	begin(p, "no")
	end(p, kgo.TryAbort)
	begin(q, "open")

	bounds, err := r.client.Bounds(t.Context())
	must(t, err)
	equal(t, bounds, map[Partition]Bounds{{"events", 0}: {Stable: 10, End: 11}})
	r.expect(r.cursor(beginning, 1), 10, "2:a 5:b") // a batch at a time
	r.expect(r.cursor(Place{3, -1}, 1<<20), 10, "5:b")
	c := r.cursor(beginning, 1<<20)
	r.expect(c, 10, "2:a 5:b")
	end(q, kgo.TryCommit)
	r.expect(c, 12, "10:open")
}

func TestThrottledFetchKeepsPlaceAndEnd(t *testing.T) {
	r := newRig(t)
	r.send(r.producer(), words("a b")...)
	c := r.cursor(beginning, 1<<20)
	r.expect(c, 2, "0:a 1:b")
	r.ControlKey(int16(kmsg.Fetch), func(req kmsg.Request) (kmsg.Response, error, bool) { return req.ResponseKind(), nil, true })
	f := loaded(t, build(0, nil, "stale"))
	must(t, c.Fetch(t.Context(), f))
	equal(t, []any{listing(f), f.Next().Offset, f.End()}, []any{"", int64(2), int64(2)})
}

func TestExpiredOffset(t *testing.T) {
	r := newRig(t)
	p := r.producer()
	r.send(p, words("a b")...)
	r.send(p, words("c")...)
	must(t, r.DeleteRecords("events", 0, 2))
	r.expectError(r.cursor(Place{1, 0}, 1<<20), ErrMoved)
	r.expect(r.cursor(Place{2, 0}, 1<<20), 3, "2:c")
	bounds, err := r.client.Bounds(t.Context())
	must(t, err)
	equal(t, bounds[Partition{"events", 0}], Bounds{2, 3, 3})
}

func TestPlacePastTheEnd(t *testing.T) {
	r := newRig(t)
	r.send(r.producer(), words("a b")...)
	for _, epoch := range []int32{-1, 0, 7} {
		r.expectError(r.cursor(Place{5, epoch}, 1<<20), Truncation{At: 2})
	}
}

func TestRecreatedTopic(t *testing.T) {
	r := newRig(t)
	r.send(r.producer(), words("a")...)
	c := r.cursor(beginning, 1<<20)
	r.expect(c, 1, "0:a")
	must(t, errors.Join(r.DeleteTopic("events"), r.CreateTopic("events", 1, nil)))
	r.send(r.producer(), words("x y z")...)
	r.expectError(c, ErrMoved)
}

func TestLeaderMove(t *testing.T) {
	r := newRig(t, kfake.NumBrokers(2))
	r.send(r.producer(), words("a")...)
	c := r.cursor(beginning, 1<<20)
	r.expect(c, 1, "0:a")
	epoch := c.place.Epoch
	must(t, r.MoveTopicPartition("events", 0, 1-r.LeaderFor("events", 0)))
	r.send(r.producer(), words("b")...)
	r.expect(c, 2, "1:b")
	equal(t, c.place.Epoch, epoch+1)
	// The log is long enough, but its offset 1 is not the one read in the old epoch.
	r.expectError(r.cursor(Place{2, epoch}, 1<<20), Truncation{At: 1})
}

func TestUnusableTopics(t *testing.T) {
	r := newRig(t, kfake.AllowAutoTopicCreation())
	must(t, r.CreateTopic("table", 1, map[string]string{"cleanup.policy": "compact"}))
	for topic, refused := range map[string]bool{"table": true, "mistyped": false} {
		_, err := r.connect("events", topic).Topics(t.Context())
		if err == nil || retry.Refused(err) != refused || !strings.Contains(err.Error(), `"`+topic+`"`) {
			t.Errorf("%s: %v", topic, err)
		}
	}
	equal(t, r.TopicInfo("mistyped"), nil)
}

func TestBoundsOutliveAMissingTopic(t *testing.T) {
	r := newRig(t, kfake.NumBrokers(2))
	must(t, r.CreateTopic("wide", 3, nil))
	testrig.Produce(t, r.Brokers, "wide", make([][]byte, 4))
	bounds, err := r.connect("gone", "wide").Bounds(t.Context())
	equal(t, strings.Contains(fmt.Sprint(err), `"gone"`), true)
	equal(t, bounds, map[Partition]Bounds{{"wide", 0}: {0, 2, 2}, {"wide", 1}: {0, 1, 1}, {"wide", 2}: {0, 1, 1}})
}

// kfake lacks the OffsetForLeaderEpoch of brokers before 2.3, and so stands in for the services that lack it.
func TestOlderBrokers(t *testing.T) {
	for name, c := range map[string]struct {
		versions *kversion.Versions
		hasID    bool
	}{
		"1.0": {kversion.V1_0_0(), false}, "2.2": {kversion.V2_2_0(), false}, "2.3": {kversion.V2_3_0(), false},
		"2.7": {kversion.V2_7_0(), false}, "2.8": {kversion.V2_8_0(), true},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, kfake.MaxVersions(c.versions))
			r.send(r.producer(), words("a b")...)
			cursor := r.cursor(Place{1, 0}, 1<<20)
			equal(t, cursor.topic.ID != "", c.hasID)
			r.expect(cursor, 2, "1:b")
			bounds, err := r.client.Bounds(t.Context())
			must(t, err)
			equal(t, bounds[Partition{"events", 0}], Bounds{0, 2, 2})
			equal[error](t, r.cursor(Place{3, 0}, 1<<20).Verify(t.Context()), Truncation{At: 2})
		})
	}
}
