package ingest

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/snappy/xerial"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headcount/headcount/internal/retry"
)

// packers are indexed by codec.
var packers = []func([]byte) []byte{
	func(b []byte) []byte { return b },
	func(b []byte) []byte {
		var out bytes.Buffer
		w := gzip.NewWriter(&out)
		_, _ = w.Write(b)
		w.Close()
		return out.Bytes()
	},
	func(b []byte) []byte { return xerial.Encode(nil, b) },
	func(b []byte) []byte {
		var out bytes.Buffer
		w := lz4.NewWriter(&out)
		_, _ = w.Write(b)
		w.Close()
		return out.Bytes()
	},
	func(b []byte) []byte { return zstd.EncodeTo(nil, b) },
}

// build makes a batch of the values, after edit if there is one.
func build(first int64, edit func(*kmsg.RecordBatch), values ...string) []byte {
	b := kmsg.RecordBatch{FirstOffset: first, Magic: 2, ProducerID: -1, FirstTimestamp: recordTime, MaxTimestamp: recordTime + 99,
		LastOffsetDelta: int32(len(values) - 1), NumRecords: int32(len(values))}
	for i, value := range values {
		r := kmsg.Record{OffsetDelta: int32(i), TimestampDelta64: int64(i), Value: []byte(value)}
		r.Length = int32(len(r.AppendTo(nil)) - 1)
		b.Records = r.AppendTo(b.Records)
	}
	if edit != nil {
		edit(&b)
	}
	b.Length = int32(atRecords - atEpoch + len(b.Records))
	return seal(b.AppendTo(nil))
}

func packed(codec int) func(*kmsg.RecordBatch) {
	return func(b *kmsg.RecordBatch) { b.Attributes, b.Records = int16(codec), packers[codec](b.Records) }
}

// seal corrects the checksum of each whole batch.
func seal(raw []byte) []byte {
	for rest := raw; len(rest) >= atRecords; {
		size := atEpoch + int(be.Uint32(rest[atLength:]))
		if size < atRecords || size > len(rest) {
			break
		}
		be.PutUint32(rest[atChecksum:], crc32.Checksum(rest[atFlags:size], castagnoli))
		rest = rest[size:]
	}
	return raw
}

func response(raw []byte) *kmsg.FetchResponse {
	return &kmsg.FetchResponse{Topics: []kmsg.FetchResponseTopic{{Partitions: []kmsg.FetchResponseTopicPartition{{RecordBatches: raw}}}}}
}

func answer(raw []byte) *kmsg.FetchResponseTopicPartition {
	return &response(raw).Topics[0].Partitions[0]
}

func loaded(t testing.TB, batches ...[]byte) *Fetch {
	t.Helper()
	f := new(Fetch)
	must(t, f.load(answer(slices.Concat(batches...)), "events", beginning, false))
	return f
}

func listing(f *Fetch) string {
	var all []string
	f.Each(0, func(r *Record) bool { all = append(all, show(r)); return true })
	return strings.Join(all, " ")
}

func TestOddBatches(t *testing.T) {
	type rb = kmsg.RecordBatch
	empty := func(first int64) []byte { return build(first, func(b *rb) { b.LastOffsetDelta = 1 }) }
	for name, c := range map[string]struct {
		raw  []byte
		want string
		next int64
	}{
		"only empty":     {slices.Concat(empty(0), empty(2)), "", 4},
		"empty between":  {slices.Concat(build(0, nil, "a"), empty(1), empty(3), build(5, nil, "b")), "0:a 5:b", 6},
		"no extent":      {slices.Concat(build(0, nil), build(0, nil, "a")), "0:a", 1},
		"overlap":        {slices.Concat(build(0, nil, "a", "b"), build(1, nil, "b", "c"), build(0, nil, "a")), "0:a 1:b 2:c", 3},
		"xerial":         {build(0, packed(2), "a", "b"), "0:a 1:b", 2},
		"unknown codec":  {slices.Concat(build(0, func(b *rb) { b.Attributes = 7 }, "a", "b"), build(2, nil, "c")), "0:lost 1:lost 2:c", 3},
		"not gzip":       {build(0, func(b *rb) { b.Attributes = 1 }, "a"), "0:lost", 1},
		"cut record":     {build(0, func(b *rb) { b.Records = b.Records[:len(b.Records)-1] }, "a", "b"), "0:a 1:lost", 2},
		"count too low":  {build(0, func(b *rb) { b.NumRecords = 1 }, "a", "b"), "0:a 1:lost", 2},
		"count too high": {build(0, func(b *rb) { b.NumRecords = 9 }, "a", "b"), "0:a 1:b", 2},
	} {
		t.Run(name, func(t *testing.T) {
			f := loaded(t, c.raw)
			equal(t, listing(f), c.want)
			equal(t, f.Next().Offset, c.next)
		})
	}
}

func TestEachStopsWhenTold(t *testing.T) {
	for _, codec := range []int16{0, 7} {
		visits := 0
		f := loaded(t, build(0, func(b *kmsg.RecordBatch) { b.Attributes = codec }, "a", "b"), build(2, nil, "c"))
		f.Each(0, func(*Record) bool { visits++; return false })
		equal(t, visits, 1)
	}
}

func TestLogAppendTime(t *testing.T) {
	var times []int64
	f := loaded(t, build(0, nil, "a", "b"), build(2, func(b *kmsg.RecordBatch) { b.Attributes = appendTimeBit }, "c", "d"))
	f.Each(0, func(r *Record) bool { times = append(times, r.Time-recordTime); return true })
	equal(t, times, []int64{0, 1, 99, 99})
}

func TestEveryTruncation(t *testing.T) {
	for codec := range packers {
		first := build(0, packed(codec), "a", "b")
		raw := slices.Concat(first, build(2, packed(codec), "c"))
		for n := range raw {
			want := ""
			if n >= len(first) {
				want = "0:a 1:b"
			}
			equal(t, listing(loaded(t, raw[:n])), want)
		}
		// Cut inside a batch whose checksum holds, every offset is still accounted for.
		for n := range len(first) - atRecords {
			got := listing(loaded(t, build(0, func(b *kmsg.RecordBatch) { packed(codec)(b); b.Records = b.Records[:n] }, "a", "b")))
			if !slices.Contains([]string{"0:lost 1:lost", "0:a 1:lost", "0:a 1:b"}, got) {
				t.Fatalf("codec %d, %d bytes: %q", codec, n, got)
			}
		}
	}
}

func TestOldMagicIsRefused(t *testing.T) {
	for _, old := range [][]byte{
		(&kmsg.MessageV0{MessageSize: 14}).AppendTo(nil),
		(&kmsg.MessageV1{MessageSize: 22, Magic: 1}).AppendTo(nil),
	} {
		equal(t, retry.Refused(new(Fetch).load(answer(old), "events", beginning, true)), true)
	}
}

func TestDecompressionBomb(t *testing.T) {
	const chunks = maxBatchBytes>>20 + 1
	mebibyte := make([]byte, 1<<20)
	chunk := snappy.Encode(nil, mebibyte)
	for name, c := range map[string]struct {
		codec int16
		raw   []byte
	}{
		"gzip":   {1, bytes.Repeat(packers[1](mebibyte), chunks)},
		"snappy": {2, binary.AppendUvarint(nil, maxBatchBytes+2)},
		"xerial": {2, slices.Concat(packers[2](nil)[:16],
			bytes.Repeat(append(be.AppendUint32(nil, uint32(len(chunk))), chunk...), chunks))},
		"zstd": {4, packers[4](make([]byte, maxBatchBytes+1))},
	} {
		t.Run(name, func(t *testing.T) {
			var got []error
			f := loaded(t, build(0, func(b *kmsg.RecordBatch) { b.Attributes, b.Records = c.codec, c.raw }, "a"), build(1, nil, "b"))
			f.Each(0, func(r *Record) bool { got = append(got, r.Damage); return true })
			equal(t, got, []error{errBatchSize, nil})
		})
	}
}

func TestBadChecksum(t *testing.T) {
	for name, c := range map[string]struct {
		at, times, retries int
		want               string
	}{
		"passing":       {atRecords, checksumTries - 1, checksumTries - 1, "0:a 1:b 2:c 3:d"},
		"in the data":   {atRecords, 99, checksumTries - 1, "0:a 1:lost 2:lost 3:d"},
		"in the extent": {atLastDelta + 2, 99, 2 * (checksumTries - 1), "0:a 1:lost 2:lost 3:d"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.send(r.producer(), words("a b c d")...)
			fetches := 0
			r.ControlKey(int16(kmsg.Fetch), func(req kmsg.Request) (kmsg.Response, error, bool) {
				r.KeepControl()
				log := [][]byte{build(0, nil, "a"), build(1, nil, "b", "c"), build(3, nil, "d")}
				fetches++
				if fetches <= c.times {
					log[1][c.at] ^= 1
				}
				holder := []int{0, 1, 1, 2}[req.(*kmsg.FetchRequest).Topics[0].Partitions[0].FetchOffset]
				res := response(slices.Concat(log[holder:]...))
				res.SetVersion(req.GetVersion())
				res.Topics[0].TopicID = req.(*kmsg.FetchRequest).Topics[0].TopicID
				return res, nil, true
			})
			d := decoder(t, nil)
			var got []string
			retried, err := r.read(r.cursor(beginning, 1<<20), 4, func(record *Record) {
				got = append(got, show(record))
				equal(t, errors.Is(d.Decode(record)[0].Err, errChecksum), record.Damage != nil)
			})
			must(t, err)
			equal(t, strings.Join(got, " "), c.want)
			equal(t, len(retried), c.retries)
		})
	}
}

func FuzzFetch(f *testing.F) {
	for codec := range packers {
		f.Add(slices.Concat(build(0, packed(codec), "a", "b"), build(2, nil, "c")), uint8(codec), true)
	}
	f.Add(build(3, nil, "a", "b"), uint8(4), false)
	f.Fuzz(func(t *testing.T, raw []byte, from uint8, sealed bool) {
		raw = slices.Clone(raw)
		if sealed {
			seal(raw)
		}
		var fetch Fetch
		if fetch.load(answer(raw), "events", Place{int64(from), -1}, true) != nil {
			return
		}
		next, visits := int64(from), 0
		fetch.Each(next, func(r *Record) bool {
			if r.Offset < next || r.Offset >= fetch.Next().Offset {
				t.Fatalf("offset %d is outside %d to %d", r.Offset, next, fetch.Next().Offset)
			}
			next, visits = r.Offset+1, visits+1
			return visits < 1000
		})
	})
}
