package ingest

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headcount/headcount/internal/retry"
	"github.com/headcount/headcount/internal/servers/kafkaconn"
)

// The layout of a record batch's header, and its attribute bits.
const (
	atLength    = 8
	atEpoch     = 12
	atMagic     = 16
	atChecksum  = 17
	atFlags     = 21
	atLastDelta = 23
	atFirstTime = 27
	atMaxTime   = 35
	atProducer  = 43
	atCount     = 57
	atRecords   = 61

	codecBits     = 0x07
	appendTimeBit = 0x08
	inTxnBit      = 0x10
	controlBit    = 0x20

	maxOffset = 1<<48 - 1
	// maxLost bounds the dead letters that one unreadable batch can claim.
	maxLost = 1 << 20
)

var (
	be          = binary.BigEndian
	castagnoli  = crc32.MakeTable(crc32.Castagnoli)
	errChecksum = errors.New("the record batch fails its checksum")
)

// Fetch is a run of committed records. The zero value is ready for Cursor.Fetch.
type Fetch struct {
	topic   string
	batches []batch
	extents []extent // of all its batches, visible or not
	next    Place
	end     int64
}

type batch struct {
	first, last int64
	raw         []byte
	damage      error
}

func (b batch) epoch() int32 { return int32(be.Uint32(b.raw[atEpoch:])) }

// Next is the place after the last record, past any aborted records and transaction markers.
func (f *Fetch) Next() Place { return f.next }

// End is the end of the committed log at the time of the fetch.
func (f *Fetch) End() int64 { return f.end }

// load keeps the batches that a read-committed consumer sees. It fails on a bad checksum unless giveUp is set.
func (f *Fetch) load(p *kmsg.FetchResponseTopicPartition, topic string, from Place, giveUp bool) error {
	clear(f.batches)
	f.topic, f.batches, f.extents, f.next = topic, f.batches[:0], f.extents[:0], from
	if p == nil {
		return nil // a throttled client is answered with nothing
	}
	if err := kafkaconn.Code(p.ErrorCode); err != nil {
		return err
	}
	f.end = p.LastStableOffset
	txns := transactions{ahead: p.AbortedTransactions}
	slices.SortFunc(txns.ahead, func(a, b kmsg.FetchResponseTopicPartitionAbortedTransaction) int {
		return cmp.Compare(a.FirstOffset, b.FirstOffset)
	})
	for rest := p.RecordBatches; len(rest) > atMagic; {
		size := atEpoch + int(be.Uint32(rest[atLength:]))
		if size > len(rest) {
			break // the broker cuts the last batch at the size limit
		}
		b, err := readBatch(rest[:size], f.next.Offset)
		if err != nil {
			return err
		}
		if b.damage != nil && !giveUp {
			return fmt.Errorf("offset %d: %w", b.first, b.damage)
		}
		rest = rest[size:]
		hidden := b.damage == nil && txns.hide(b)
		if b.damage != nil || !hidden && be.Uint32(b.raw[atCount:]) > 0 {
			f.batches = append(f.batches, b)
		}
		if b.last >= f.next.Offset {
			f.extents = append(f.extents, extent{b.first, b.last, hidden})
			f.next = Place{b.last + 1, b.epoch()}
		}
		if b.damage != nil {
			break // its extent may be a guess, so the broker says what comes next
		}
	}
	return nil
}

func readBatch(raw []byte, next int64) (batch, error) {
	if len(raw) > atMagic && raw[atMagic] < 2 {
		return batch{}, retry.Refuse("offset %d is in a message format from before Kafka 0.11; copy the topic to a new one", next)
	}
	if len(raw) < atRecords || be.Uint64(raw) > maxOffset {
		return batch{}, errors.New("the broker sent a malformed record batch")
	}
	first, span := int64(be.Uint64(raw)), int64(int32(be.Uint32(raw[atLastDelta:])))+1
	b := batch{first: first, last: first + span - 1, raw: raw}
	if raw[atMagic] != 2 || crc32.Checksum(raw[atFlags:], castagnoli) != be.Uint32(raw[atChecksum:]) {
		b.damage = errChecksum
		// The extent is believed only when two fields agree on it. Else one offset is given up at a time.
		if span != int64(be.Uint32(raw[atCount:])) || span > maxLost || b.last < next {
			b.last = max(first, next)
		}
	}
	return b, nil
}

// transactions follows which producers are inside an aborted transaction.
type transactions struct {
	ahead   []kmsg.FetchResponseTopicPartitionAbortedTransaction
	aborted map[int64]bool
}

// hide reports whether a batch is a transaction's marker, or was aborted.
func (t *transactions) hide(b batch) bool {
	for ; len(t.ahead) > 0 && t.ahead[0].FirstOffset <= b.last; t.ahead = t.ahead[1:] {
		if t.aborted == nil {
			t.aborted = map[int64]bool{}
		}
		t.aborted[t.ahead[0].ProducerID] = true
	}
	flags, producer := be.Uint16(b.raw[atFlags:]), int64(be.Uint64(b.raw[atProducer:]))
	if flags&controlBit != 0 {
		delete(t.aborted, producer)
		return true
	}
	return flags&inTxnBit != 0 && t.aborted[producer]
}
