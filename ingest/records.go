package ingest

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/headcount/headcount/internal/format/wire"
)

// A chunk ends at either of these. It is small enough to stay in the CPU's cache.
const (
	chunkRecords = 1024
	chunkBytes   = 256 << 10
)

var (
	errFraming = errors.New("the record batch is malformed")
	errEnough  = errors.New("the visitor has had enough")
)

// Each calls visit for the records from an offset on, until it returns false. The Record and its
// bytes are reused. A record that cannot be read is still visited, and the Decoder rejects it.
func (f *Fetch) Each(from int64, visit func(*Record) bool) {
	_ = f.InChunks(context.Background(), from, unbounded{}, func(records []Record) error { // errEnough is the only error
		for i := range records {
			if !visit(&records[i]) {
				return errEnough
			}
		}
		return nil
	})
}

// InChunks is Each for a few records at a time. It stops at an error from use or from memory, which it asks
// only for a buffer of many megabytes: that of a huge record, or of a huge batch that cannot be decompressed in pieces.
func (f *Fetch) InChunks(ctx context.Context, from int64, memory Memory, use func([]Record) error) error {
	if len(f.batches) == 0 {
		return nil
	}
	u := unpackers.Get().(*unpacker)
	defer u.release()
	u.topic, u.from, u.use, u.memory = f.topic, from, use, memory
	u.take = func(bytes int) error { return memory.Take(ctx, bytes) }
	for _, b := range f.batches {
		if b.last >= u.from {
			u.addBatch(b)
		}
		if u.stopped != nil {
			return fmt.Errorf("the batch at offset %d: %w", b.first, u.stopped)
		}
	}
	u.flush()
	return u.stopped
}

// unpacker turns batches into chunks. They are pooled, so there is about one a CPU however many partitions there are.
type unpacker struct {
	inflater
	topic        string
	from         int64 // earlier records are left out
	last         int64 // the offset of the batch's last good record
	records      [chunkRecords]Record
	count, bytes int // of those in the chunk
	used         int // of those that may hold on to a batch
	use          func([]Record) error
}

var unpackers = sync.Pool{New: func() any { return new(unpacker) }}

func (u *unpacker) release() {
	u.shrink()
	u.count, u.bytes, u.out = 0, 0, u.out[:0]
	u.use, u.memory, u.take, u.stopped = nil, nil, nil, nil
	unpackers.Put(u)
}

// shrink lets go of all that may be large.
func (u *unpacker) shrink() {
	clear(u.records[:min(max(u.used, u.count)+1, chunkRecords)])
	u.used = 0
	u.giveBack()
}

// flush passes on the chunk. Only then may the bytes of its records be overwritten.
func (u *unpacker) flush() {
	if u.count > 0 && u.stopped == nil {
		u.stopped = u.use(u.records[:u.count])
	}
	u.used, u.count, u.bytes = max(u.used, u.count), 0, 0
}

// blank returns the chunk's next record, to be filled in. It becomes part of the chunk with add.
func (u *unpacker) blank() *Record { return &u.records[u.count] }

func (u *unpacker) add(r *Record) {
	if r.Offset < u.from {
		return
	}
	u.count++
	u.bytes += len(r.Key) + len(r.Value)
	if u.count == chunkRecords || u.bytes > chunkBytes {
		u.flush()
	}
}

func (u *unpacker) addBatch(b batch) {
	if len(u.out) > chunkBytes {
		u.flush()
		u.out = u.out[:0]
	}
	u.last = b.first - 1
	damage := b.damage
	if damage == nil {
		damage = u.addRecords(b)
	}
	if damage != nil {
		u.addLost(b, damage)
	}
	// No checksum covers a batch's first offset, so the next one may claim the same offsets.
	u.from = b.last + 1
	if u.held > 0 {
		u.flush()
		u.shrink()
	}
}

// addLost adds the records after the last good one. The batch's bytes go with the first, so that they are kept once.
func (u *unpacker) addLost(b batch, damage error) {
	value := b.raw
	for offset := u.last + 1; offset <= min(b.last, u.last+1+maxLost) && u.stopped == nil; offset++ {
		r := u.blank()
		*r = Record{Topic: u.topic, Offset: offset, Epoch: b.epoch(), Time: -1, Value: value, Damage: damage}
		u.add(r)
		value = nil
	}
}

func (u *unpacker) addRecords(b batch) (damage error) {
	flags := be.Uint16(b.raw[atFlags:])
	data, err := u.open(flags&codecBits, b.raw[atRecords:])
	if err != nil {
		return err
	}
	epoch, firstTime := b.epoch(), int64(be.Uint64(b.raw[atFirstTime:]))
	for n := be.Uint32(b.raw[atCount:]); n > 0 && u.stopped == nil; n-- {
		body, rest := wire.Bytes(data)
		if rest == nil && u.left > 0 {
			u.flush()
			body, rest = wire.Bytes(u.refill(data))
		}
		if data = rest; data == nil || len(body) == 0 {
			return errFraming
		}
		r := u.blank()
		r.Topic, r.Epoch, r.Damage = u.topic, epoch, nil
		timeDelta, body := wire.Varint(body[1:])
		offsetDelta, body := wire.Varint(body)
		r.Key, body = wire.Bytes(body)
		r.Value, r.Headers = wire.Bytes(body)
		if r.Headers == nil || offsetDelta <= u.last-b.first || offsetDelta > b.last-b.first {
			return errFraming
		}
		u.last = b.first + offsetDelta
		r.Offset, r.Time = u.last, firstTime+timeDelta
		if flags&appendTimeBit != 0 {
			r.Time = int64(be.Uint64(b.raw[atMaxTime:]))
		}
		u.add(r)
	}
	if len(data)+u.left > 0 {
		return errFraming
	}
	return nil
}
