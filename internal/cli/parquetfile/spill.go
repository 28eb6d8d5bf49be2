package parquetfile

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"
	"slices"

	"github.com/klauspost/compress/s2"
	"github.com/parquet-go/parquet-go"

	"github.com/headcount/headcount/internal/cli/scratch"
)

const (
	// pageBudget is for the pages of all columns together. Writers make each about 1 MiB, and give it a dictionary as large.
	pageBudget = 40 << 20
	// spillBlock is how much of a spilled column is read at once.
	spillBlock = 8 << 10
)

// spill is a temporary file that holds some columns of a row group, one after another, in a form that can be read a little at a time.
// A value is its two levels, its length plus one or else 0 for null, and its bytes.
type spill struct{ file *scratch.File }

// take moves all of a column's values to the file, and has the column read them from there.
func (s *spill) take(c *column) (err error) {
	if s.file == nil {
		if s.file, err = scratch.New(); err != nil {
			return err
		}
	}
	start := s.file.Size()
	out := s2.NewWriter(s.file, s2.WriterBlockSize(spillBlock), s2.WriterConcurrency(1))
	var encoded, content []byte
	for {
		more, err := c.fill()
		if err != nil {
			return err
		}
		if !more {
			break
		}
		for _, v := range c.values {
			encoded = append(encoded, byte(v.RepetitionLevel()), byte(v.DefinitionLevel()))
			if v.IsNull() {
				encoded = append(encoded, 0)
				continue
			}
			content = v.AppendBytes(content[:0])
			encoded = append(binary.AppendUvarint(encoded, uint64(len(content))+1), content...)
		}
		if _, err := out.Write(encoded); err != nil {
			return err
		}
		c.values, encoded = nil, encoded[:0]
	}
	if err := out.Close(); err != nil {
		return err
	}
	c.close()
	in := s2.NewReader(io.NewSectionReader(s.file, start, s.file.Size()-start), s2.ReaderMaxBlockSize(spillBlock))
	c.open(&spilled{in: bufio.NewReaderSize(in, 1<<10), kind: c.Type().Kind()})
	return nil
}

func (s *spill) close() {
	if s.file != nil {
		s.file.Close()
		s.file = nil
	}
}

// spilled reads one column back, a value at a time.
type spilled struct {
	in      *bufio.Reader
	kind    parquet.Kind
	levels  [2]byte
	content []byte
}

func (s *spilled) ReadValues(values []parquet.Value) (int, error) {
	if _, err := io.ReadFull(s.in, s.levels[:]); err != nil {
		return 0, err
	}
	length, err := binary.ReadUvarint(s.in)
	var v parquet.Value
	if err == nil && length > 0 {
		s.content = slices.Grow(s.content[:0], int(length))[:length-1]
		_, err = io.ReadFull(s.in, s.content)
		v = s.kind.Value(s.content)
	}
	if err != nil {
		return 0, fmt.Errorf("read a temporary file: %w", err)
	}
	values[0] = v.Level(int(s.levels[0]), int(s.levels[1]), 0)
	return 1, nil
}

func (*spilled) Close() error { return nil }
