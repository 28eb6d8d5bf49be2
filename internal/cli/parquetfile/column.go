package parquetfile

import (
	"errors"
	"fmt"
	"io"

	"github.com/parquet-go/parquet-go"
)

var errMisaligned = damaged(errors.New("its values do not match the rows"))

// column is a leaf of the schema, with its place in the open row group.
type column struct {
	*parquet.Column
	spell speller

	source source          // nil while no row group is open
	values []parquet.Value // that were read and not yet taken
	buffer [64]parquet.Value
}

// source gives values that are valid until its next call.
type source interface {
	parquet.ValueReader
	io.Closer
}

func (c *column) open(s source) { c.source, c.values = s, nil }

func (c *column) close() {
	if c.source != nil {
		_ = c.source.Close() // it was only read
	}
	clear(c.buffer[:]) // they would keep their page in memory
	c.open(nil)
}

// fill reports whether the row group has another value.
func (c *column) fill() (bool, error) {
	if len(c.values) > 0 {
		return true, nil
	}
	n, err := c.source.ReadValues(c.buffer[:])
	if err != nil && !errors.Is(err, io.EOF) {
		return false, c.fault(damaged(err))
	}
	c.values = c.buffer[:n]
	return n > 0, nil
}

func (c *column) peek() (*parquet.Value, error) {
	if more, err := c.fill(); err != nil {
		return nil, err
	} else if !more {
		return nil, c.fault(errMisaligned)
	}
	return &c.values[0], nil
}

// take returns the next value, which must have that repetition level. It is valid until the column is next used.
func (c *column) take(level int) (*parquet.Value, error) {
	v, err := c.peek()
	if err != nil {
		return nil, err
	}
	if v.RepetitionLevel() != level {
		return nil, c.fault(errMisaligned)
	}
	c.values = c.values[1:]
	return v, nil
}

func (c *column) fault(err error) error { return fmt.Errorf("column %q: %w", nameOf(c.Column), err) }
