package sinks

import (
	"bytes"
	"encoding/binary"
	"time"
	"unsafe"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
	"github.com/RoaringBitmap/roaring/v2"
	"github.com/google/uuid"

	"github.com/headcount/headcount/aggregators"
	"github.com/headcount/headcount/internal/calendar"
	"github.com/headcount/headcount/internal/metric/cell"
)

// encoders has, by name, each way in which a kind's encoder.yaml can fill a column from a row.
var encoders = map[string]func() column{
	"metric":        fixed(func(s Stream, _ *aggregators.Row) uint64 { return s.Metric }),
	"source":        fixed(func(s Stream, _ *aggregators.Row) uint64 { return s.Source }),
	"partition":     fixed(func(s Stream, _ *aggregators.Row) int32 { return s.Partition }),
	"day":           fixed(func(_ Stream, r *aggregators.Row) time.Time { return date(r.Day) }),
	"time":          fixed(func(_ Stream, r *aggregators.Row) int64 { return r.Time }),
	"position":      fixed(func(_ Stream, r *aggregators.Row) int64 { return r.Position }),
	"since":         fixed(func(_ Stream, r *aggregators.Row) int64 { return r.Since }),
	"score":         fixed(func(_ Stream, r *aggregators.Row) int64 { return r.Score }),
	"precision":     fixed(func(_ Stream, r *aggregators.Row) uint8 { return r.Precision }),
	"audited":       fixed(func(_ Stream, r *aggregators.Row) bool { return r.Audited }),
	"word":          fixed(func(_ Stream, r *aggregators.Row) uint64 { return r.Word }),
	"bits":          fixed(func(_ Stream, r *aggregators.Row) uint64 { return r.Bits }),
	"present":       fixed(func(_ Stream, r *aggregators.Row) bool { return !r.Removed }),
	"site":          text(func(r *aggregators.Row) string { return r.Site }),
	"key":           text(func(r *aggregators.Row) string { return r.Key }),
	"member":        text(func(r *aggregators.Row) string { return r.Member }),
	"author":        text(func(r *aggregators.Row) string { return r.Author }),
	"text":          text(func(r *aggregators.Row) string { return r.Text }),
	"bucket":        fixed(func(_ Stream, r *aggregators.Row) uint16 { return r.Bucket }),
	"period":        fixed(func(_ Stream, r *aggregators.Row) int32 { return r.Cell.Period }),
	"combination":   fixed(func(_ Stream, r *aggregators.Row) uint64 { return r.Cell.Combination }),
	"interval":      fixed(func(_ Stream, r *aggregators.Row) int32 { return r.Interval }),
	"sum":           fixed(func(_ Stream, r *aggregators.Row) float64 { return r.Sum }),
	"dimensions":    texts(func(r *aggregators.Row) []string { return r.Dimensions }),
	"values":        texts(func(r *aggregators.Row) []string { return r.Values }),
	"erased values": fixed(countErasedValues),
	"uuids":         func() column { return new(uuidsColumn) },
	"names":         texts(func(r *aggregators.Row) []string { return r.Names }),
	"codes":         func() column { return new(bitmapColumn) },
}

func countErasedValues(_ Stream, r *aggregators.Row) (n uint8) {
	for _, value := range r.Values {
		if value == cell.Erased {
			n++
		}
	}
	return n
}

// date is in UTC, as the driver writes the date of the value's own zone.
func date(day uint16) time.Time { return calendar.Day(day).Time() }

// column gathers one value from each of many rows. The driver takes columns three times as fast as rows.
type column interface {
	// add returns the bytes that the value takes, unless their number is fixed.
	add(Stream, *aggregators.Row) int
	// moveTo hands the values over, and starts again with none.
	moveTo(driver.BatchColumn) error
}

type gathered[T any] struct{ values []T }

func (c *gathered[T]) moveTo(to driver.BatchColumn) error {
	values := c.values
	c.values = values[:0]
	return to.Append(values)
}

type fixedColumn[T any] struct {
	gathered[T]
	of func(Stream, *aggregators.Row) T
}

func fixed[T any](of func(Stream, *aggregators.Row) T) func() column {
	return func() column { return &fixedColumn[T]{of: of} }
}

func (c *fixedColumn[T]) add(stream Stream, r *aggregators.Row) int {
	c.values = append(c.values, c.of(stream, r))
	return 0
}

type textColumn struct {
	gathered[string]
	of func(*aggregators.Row) string
}

func text(of func(*aggregators.Row) string) func() column {
	return func() column { return &textColumn{of: of} }
}

func (c *textColumn) add(_ Stream, r *aggregators.Row) int {
	value := c.of(r)
	c.values = append(c.values, value)
	return len(value)
}

// bitmapColumn writes a row's codes as ClickHouse stores a groupBitmap. As an array, the driver would box each one.
type bitmapColumn struct {
	gathered[string]
	flat   bytes.Buffer
	bitmap roaring.Bitmap
}

// smallSet is how many values ClickHouse's bitmap keeps as a plain list.
const smallSet = 32

func (c *bitmapColumn) add(_ Stream, r *aggregators.Row) int {
	start := c.flat.Len()
	if len(r.Codes) <= smallSet {
		state := append(c.flat.AvailableBuffer(), 0, byte(len(r.Codes)))
		for _, code := range r.Codes {
			state = binary.LittleEndian.AppendUint32(state, code)
		}
		c.flat.Write(state)
	} else {
		c.bitmap.Clear()
		c.bitmap.AddMany(r.Codes)
		c.flat.Write(binary.AppendUvarint(append(c.flat.AvailableBuffer(), 1), c.bitmap.GetSerializedSizeInBytes()))
		_, _ = c.bitmap.WriteTo(&c.flat) // a Buffer cannot fail
	}
	state := c.flat.Bytes()[start:]
	c.values = append(c.values, unsafe.String(&state[0], len(state))) // unchanged until after moveTo
	return len(state)
}

func (c *bitmapColumn) moveTo(to driver.BatchColumn) error {
	c.flat.Reset()
	return c.gathered.moveTo(to)
}

// arrays gathers an array from each row.
type arrays[T any] struct {
	items []T
	ends  []int
}

func (c *arrays[T]) push(items []T) {
	c.items = append(c.items, items...)
	c.ends = append(c.ends, len(c.items))
}

// drain passes on each array, and starts again with none.
func (c *arrays[T]) drain(each func([]T) error) error {
	items, ends, start := c.items, c.ends, 0
	c.items, c.ends = items[:0], ends[:0]
	for _, end := range ends {
		if err := each(items[start:end]); err != nil {
			return err
		}
		start = end
	}
	return nil
}

type textsColumn struct {
	arrays[string]
	of func(*aggregators.Row) []string
}

func texts(of func(*aggregators.Row) []string) func() column {
	return func() column { return &textsColumn{of: of} }
}

func (c *textsColumn) add(_ Stream, r *aggregators.Row) (size int) {
	values := c.of(r)
	c.push(values)
	for _, value := range values {
		size += len(value) + 1
	}
	return size
}

func (c *textsColumn) moveTo(to driver.BatchColumn) error {
	return c.drain(func(values []string) error { return to.AppendRow(values) })
}

type uuidsColumn struct {
	arrays[[16]byte]
	pointers []*uuid.UUID // which the driver takes without boxing each
}

func (c *uuidsColumn) add(_ Stream, r *aggregators.Row) int {
	c.push(r.UUIDs)
	return 16 * len(r.UUIDs)
}

func (c *uuidsColumn) moveTo(to driver.BatchColumn) error {
	return c.drain(func(ids [][16]byte) error {
		c.pointers = c.pointers[:0]
		for i := range ids {
			c.pointers = append(c.pointers, (*uuid.UUID)(&ids[i]))
		}
		return to.AppendRow(c.pointers)
	})
}
