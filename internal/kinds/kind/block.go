package kind

import (
	"bytes"
	"encoding/binary"
	"errors"
	"unsafe"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
	"github.com/RoaringBitmap/roaring/v2"
	"github.com/google/uuid"

	"github.com/headcount/headcount/internal/metric"
)

// Block gathers rows for an insert into one table. The driver takes columns three times as fast as rows.
type Block interface {
	// Add returns the bytes of the row's texts and arrays.
	Add(metric.Stream, Row) int
	// MoveTo hands the rows over, and starts again with none.
	MoveTo(driver.Batch) error
}

type block[R Row] struct {
	common []gatherer[*Subject]
	own    []gatherer[R]
}

func (b *block[R]) Add(stream metric.Stream, row Row) (size int) {
	subject, typed := row.About(), row.(R)
	for _, c := range b.common {
		size += c.add(stream, subject)
	}
	for _, c := range b.own {
		size += c.add(stream, typed)
	}
	return size
}

func (b *block[R]) MoveTo(batch driver.Batch) (err error) {
	for i, c := range b.common {
		err = errors.Join(err, c.moveTo(batch.Column(i)))
	}
	for i, c := range b.own {
		err = errors.Join(err, c.moveTo(batch.Column(len(b.common)+i)))
	}
	return err
}

// gatherer collects one column.
type gatherer[R any] interface {
	add(metric.Stream, R) int
	moveTo(driver.BatchColumn) error
}

type gathered[T any] struct{ values []T }

func (c *gathered[T]) moveTo(to driver.BatchColumn) error {
	values := c.values
	c.values = values[:0]
	return to.Append(values)
}

type values[R, T any] struct {
	gathered[T]
	of func(R) T
}

func (c *values[R, T]) add(_ metric.Stream, row R) int {
	c.values = append(c.values, c.of(row))
	return 0
}

type streamValues[R, T any] struct {
	gathered[T]
	of func(metric.Stream) T
}

func (c *streamValues[R, T]) add(stream metric.Stream, _ R) int {
	c.values = append(c.values, c.of(stream))
	return 0
}

type texts[R any] struct {
	gathered[string]
	of func(R) string
}

func (c *texts[R]) add(_ metric.Stream, row R) int {
	value := c.of(row)
	c.values = append(c.values, value)
	return len(value)
}

// bitmaps writes a row's codes as ClickHouse stores a groupBitmap. As an array, the driver would box each one.
type bitmaps[R any] struct {
	gathered[string]
	of     func(R) []uint32
	flat   bytes.Buffer
	bitmap roaring.Bitmap
}

// smallSet is how many values ClickHouse's bitmap keeps as a plain list.
const smallSet = 32

func (c *bitmaps[R]) add(_ metric.Stream, row R) int {
	codes, start := c.of(row), c.flat.Len()
	if len(codes) <= smallSet {
		state := append(c.flat.AvailableBuffer(), 0, byte(len(codes)))
		for _, code := range codes {
			state = binary.LittleEndian.AppendUint32(state, code)
		}
		c.flat.Write(state)
	} else {
		c.bitmap.Clear()
		c.bitmap.AddMany(codes)
		c.flat.Write(binary.AppendUvarint(append(c.flat.AvailableBuffer(), 1), c.bitmap.GetSerializedSizeInBytes()))
		_, _ = c.bitmap.WriteTo(&c.flat) // a Buffer cannot fail
	}
	state := c.flat.Bytes()[start:]
	c.values = append(c.values, unsafe.String(&state[0], len(state))) // unchanged until after moveTo
	return len(state)
}

func (c *bitmaps[R]) moveTo(to driver.BatchColumn) error {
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

type textArrays[R any] struct {
	arrays[string]
	of func(R) []string
}

func (c *textArrays[R]) add(_ metric.Stream, row R) (size int) {
	values := c.of(row)
	c.push(values)
	for _, value := range values {
		size += len(value) + 1
	}
	return size
}

func (c *textArrays[R]) moveTo(to driver.BatchColumn) error {
	return c.drain(func(values []string) error { return to.AppendRow(values) })
}

type uuidArrays[R any] struct {
	arrays[[16]byte]
	of       func(R) [][16]byte
	pointers []*uuid.UUID // which the driver takes without boxing each
}

func (c *uuidArrays[R]) add(_ metric.Stream, row R) int {
	ids := c.of(row)
	c.push(ids)
	return 16 * len(ids)
}

func (c *uuidArrays[R]) moveTo(to driver.BatchColumn) error {
	return c.drain(func(ids [][16]byte) error {
		c.pointers = c.pointers[:0]
		for i := range ids {
			c.pointers = append(c.pointers, (*uuid.UUID)(&ids[i]))
		}
		return to.AppendRow(c.pointers)
	})
}
