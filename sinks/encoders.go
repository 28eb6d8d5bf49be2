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

// encoders has, by name, each way in which a kind's encoder.yaml can fill a column from a row.
var encoders = map[string]func() column{
	"metric":    fixed(func(s Stream, _ *aggregators.Row) uint64 { return s.Metric }),
	"source":    fixed(func(s Stream, _ *aggregators.Row) uint64 { return s.Source }),
	"partition": fixed(func(s Stream, _ *aggregators.Row) int32 { return s.Partition }),
	"day":       fixed(func(_ Stream, r *aggregators.Row) time.Time { return date(r.Day) }),
	"time":      fixed(func(_ Stream, r *aggregators.Row) int64 { return r.Time }),
	"position":  fixed(func(_ Stream, r *aggregators.Row) int64 { return r.Position }),
	"score":     fixed(func(_ Stream, r *aggregators.Row) int64 { return r.Score }),
	"precision": fixed(func(_ Stream, r *aggregators.Row) uint8 { return r.Precision }),
	"audited":   fixed(func(_ Stream, r *aggregators.Row) bool { return r.Audited }),
	"word":      fixed(func(_ Stream, r *aggregators.Row) uint64 { return r.Word }),
	"bits":      fixed(func(_ Stream, r *aggregators.Row) uint64 { return r.Bits }),
	"present":   fixed(func(_ Stream, r *aggregators.Row) bool { return !r.Removed }),
	"site":      text(func(r *aggregators.Row) string { return r.Site }),
	"key":       text(func(r *aggregators.Row) string { return r.Key }),
	"member":    text(func(r *aggregators.Row) string { return r.Member }),
	"author":    text(func(r *aggregators.Row) string { return r.Author }),
	"text":      text(func(r *aggregators.Row) string { return r.Text }),
	"codes":     func() column { return new(bitmapColumn) },
}

// destinations says where in a row the values of a query go, by the names of its columns.
func destinations(r *aggregators.Row) map[string]any {
	return map[string]any{
		"day_number": &r.Day, "site": &r.Site, "key": &r.Key, "score": &r.Score, "position": &r.Position,
		"codes": &r.Codes, "member": &r.Member, "word": &r.Word, "bits": &r.Bits,
	}
}

// date is in UTC, as the driver writes the date of the value's own zone.
func date(day uint16) time.Time { return calendar.Day(day).Time() }

// column gathers one value from each of many rows. The driver takes columns three times as fast as rows.
type column interface {
	// add returns the bytes that the value takes, unless their number is fixed.
	add(Stream, *aggregators.Row) int
	// take returns a slice of the values, valid until the next add.
	take() any
}

type gathered[T any] struct{ values []T }

func (c *gathered[T]) take() any {
	values := c.values
	c.values = values[:0]
	return values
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
	c.values = append(c.values, unsafe.String(&state[0], len(state))) // unchanged until after take
	return len(state)
}

func (c *bitmapColumn) take() any {
	c.flat.Reset()
	return c.gathered.take()
}
