package sinks

import (
	"bytes"
	"encoding/binary"
	"time"
	"unsafe"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/headcount/headcount/aggregators"
	"github.com/headcount/headcount/internal/base/calendar"
)

// block gathers the rows of one shape as columns, which the driver takes three times as fast.
type block interface {
	// target names the table, and its columns after those of head.
	target() (table, columns string)
	// add returns the bytes that the row takes beyond its site, key and fixed fields.
	add(Stream, *aggregators.Row) int
	// take returns the columns, valid until the next add.
	take() []any
}

var blockOf = [...]func() block{
	aggregators.Scores:      func() block { return new(scoreBlock) },
	aggregators.Sketches:    func() block { return new(sketchBlock) },
	aggregators.Bitmaps:     func() block { return new(bitmapBlock) },
	aggregators.Memberships: func() block { return new(membershipBlock) },
	aggregators.Items:       func() block { return new(itemBlock) },
}

type column[T any] []T

func (c *column[T]) add(v T) { *c = append(*c, v) }

func (c *column[T]) take() any {
	values := []T(*c)
	*c = values[:0]
	return values
}

// date is in UTC, as the driver writes the date of the value's own zone.
func date(day uint16) time.Time { return calendar.Day(day).Time() }

type head struct {
	metric    column[uint64]
	site, key column[string]
}

func (h *head) add(stream Stream, row *aggregators.Row) {
	h.metric.add(stream.Metric)
	h.site.add(row.Site)
	h.key.add(row.Key)
}

func (h *head) take(rest ...any) []any {
	return append([]any{h.metric.take(), h.site.take(), h.key.take()}, rest...)
}

type dayHead struct {
	head
	day column[time.Time]
}

func (h *dayHead) add(stream Stream, row *aggregators.Row) {
	h.head.add(stream, row)
	h.day.add(date(row.Day))
}

func (h *dayHead) take(rest ...any) []any { return append(h.head.take(h.day.take()), rest...) }

type scoreBlock struct {
	dayHead
	source      column[uint64]
	partition   column[int32]
	score, asOf column[int64]
}

func (*scoreBlock) target() (string, string) {
	return "scores", "day, source_id, partition, score, as_of"
}

func (b *scoreBlock) add(stream Stream, row *aggregators.Row) int {
	b.dayHead.add(stream, row)
	b.source.add(stream.Source)
	b.partition.add(stream.Partition)
	b.score.add(row.Score)
	b.asOf.add(row.Position)
	return 0
}

func (b *scoreBlock) take() []any {
	return b.dayHead.take(b.source.take(), b.partition.take(), b.score.take(), b.asOf.take())
}

type sketchBlock struct {
	dayHead
	precision column[uint8]
	audited   column[bool]
	states    column[string]
	flat      bytes.Buffer
	bitmap    roaring.Bitmap
}

func (*sketchBlock) target() (string, string) { return "sketches", "day, precision, audited, state" }

// smallSet is how many values ClickHouse's bitmap keeps as a plain list.
const smallSet = 32

// add writes the codes as ClickHouse stores a groupBitmap. As an array, the driver would box each one.
func (b *sketchBlock) add(stream Stream, row *aggregators.Row) int {
	b.dayHead.add(stream, row)
	b.precision.add(row.Precision)
	b.audited.add(row.Audited)
	start := b.flat.Len()
	if len(row.Codes) <= smallSet {
		state := append(b.flat.AvailableBuffer(), 0, byte(len(row.Codes)))
		for _, code := range row.Codes {
			state = binary.LittleEndian.AppendUint32(state, code)
		}
		b.flat.Write(state)
	} else {
		b.bitmap.Clear()
		b.bitmap.AddMany(row.Codes)
		b.flat.Write(binary.AppendUvarint(append(b.flat.AvailableBuffer(), 1), b.bitmap.GetSerializedSizeInBytes()))
		_, _ = b.bitmap.WriteTo(&b.flat) // a Buffer cannot fail
	}
	state := b.flat.Bytes()[start:]
	b.states.add(unsafe.String(&state[0], len(state))) // unchanged until after take
	return len(state)
}

func (b *sketchBlock) take() []any {
	b.flat.Reset()
	return b.dayHead.take(b.precision.take(), b.audited.take(), b.states.take())
}

type bitmapBlock struct {
	dayHead
	name       column[string]
	word, bits column[uint64]
}

func (*bitmapBlock) target() (string, string) { return "bitmaps", "day, name, word, bits" }

func (b *bitmapBlock) add(stream Stream, row *aggregators.Row) int {
	b.dayHead.add(stream, row)
	b.name.add(row.Member)
	b.word.add(row.Word)
	b.bits.add(row.Bits)
	return len(row.Member)
}

func (b *bitmapBlock) take() []any {
	return b.dayHead.take(b.name.take(), b.word.take(), b.bits.take())
}

// eventHead has what orders the events of one member.
type eventHead struct {
	head
	member         column[string]
	time, position column[int64]
	partition      column[int32]
}

const eventColumns = "member, micros, partition, position, "

func (h *eventHead) add(stream Stream, row *aggregators.Row) {
	h.head.add(stream, row)
	h.member.add(row.Member)
	h.time.add(row.Time)
	h.partition.add(stream.Partition)
	h.position.add(row.Position)
}

func (h *eventHead) take(rest ...any) []any {
	return append(h.head.take(h.member.take(), h.time.take(), h.partition.take(), h.position.take()), rest...)
}

type membershipBlock struct {
	eventHead
	present column[bool]
}

func (*membershipBlock) target() (string, string) { return "memberships", eventColumns + "present" }

func (b *membershipBlock) add(stream Stream, row *aggregators.Row) int {
	b.eventHead.add(stream, row)
	b.present.add(!row.Removed)
	return len(row.Member)
}

func (b *membershipBlock) take() []any { return b.eventHead.take(b.present.take()) }

type itemBlock struct {
	eventHead
	author, text column[string]
}

func (*itemBlock) target() (string, string) { return "items", eventColumns + "author, text" }

func (b *itemBlock) add(stream Stream, row *aggregators.Row) int {
	b.eventHead.add(stream, row)
	b.author.add(row.Author)
	b.text.add(row.Text)
	return len(row.Member) + len(row.Author) + len(row.Text)
}

func (b *itemBlock) take() []any { return b.eventHead.take(b.author.take(), b.text.take()) }
