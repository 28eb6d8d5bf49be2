package ingest

import (
	"errors"

	"github.com/headcount/headcount/ingest/internal/wire"
)

// Record is one Kafka record. A Value that is empty is a tombstone.
type Record struct {
	Topic  string
	Offset int64
	Epoch  int32 // the leader's, when it was written
	Time   int64 // milliseconds since 1970, or below 0 when unknown
	Key    []byte
	Value  []byte

	headers []byte // as on the wire
	damage  error  // why the record could not be read
}

var errFraming = errors.New("the record batch is malformed")

// Each calls visit for the records from an offset on, until it returns false. The Record and its
// bytes are reused. A record that cannot be read is still visited, and the Decoder rejects it.
func (f *Fetch) Each(from int64, visit func(*Record) bool) {
	u := unpackers.Get().(*unpacker)
	defer u.release()
	for _, b := range f.batches {
		if b.last < from {
			continue
		}
		r := &u.record
		*r = Record{Topic: f.topic, Offset: b.first - 1, Epoch: int32(be.Uint32(b.raw[atEpoch:]))}
		damage := b.damage
		if damage == nil {
			var more bool
			if more, damage = u.each(b, from, visit); !more {
				return
			}
		}
		// No checksum covers a batch's first offset, so the next one may claim the same offsets.
		wanted := from
		from = b.last + 1
		if damage == nil {
			continue
		}
		// The batch's bytes go with the first record lost, so that they are kept once.
		*r = Record{Topic: f.topic, Offset: r.Offset + 1, Epoch: r.Epoch, Time: -1, Value: b.raw, damage: damage}
		for last := min(b.last, r.Offset+maxLost); r.Offset <= last; r.Offset, r.Value = r.Offset+1, nil {
			if r.Offset >= wanted && !visit(r) {
				return
			}
		}
	}
}

// each leaves the offset of the last good record in u.record.
func (u *unpacker) each(b batch, from int64, visit func(*Record) bool) (more bool, damage error) {
	flags := be.Uint16(b.raw[atFlags:])
	data, err := u.unpack(flags&codecBits, b.raw[atRecords:])
	if err != nil {
		return true, err
	}
	r, firstTime := &u.record, int64(be.Uint64(b.raw[atFirstTime:]))
	for range be.Uint32(b.raw[atCount:]) {
		var body []byte
		if body, data = wire.Bytes(data); data == nil || len(body) == 0 {
			return true, errFraming
		}
		timeDelta, body := wire.Varint(body[1:])
		offsetDelta, body := wire.Varint(body)
		r.Key, body = wire.Bytes(body)
		r.Value, r.headers = wire.Bytes(body)
		if r.headers == nil || offsetDelta <= r.Offset-b.first || offsetDelta > b.last-b.first {
			return true, errFraming
		}
		r.Offset, r.Time = b.first+offsetDelta, firstTime+timeDelta
		if flags&appendTimeBit != 0 {
			r.Time = int64(be.Uint64(b.raw[atMaxTime:]))
		}
		if r.Offset >= from && !visit(r) {
			return false, nil
		}
	}
	if len(data) > 0 {
		return true, errFraming
	}
	return true, nil
}
