// Package parquetfile reads the rows of a Parquet file as JSON events.
//
// The library decodes each column's pages. The rows are put together here, as its own readers need a Go type for a row,
// and hold a page of every column at once. Memory does not grow with the rows of a file, nor with those of a row group.
package parquetfile

import (
	"fmt"
	"io"

	"github.com/parquet-go/parquet-go"
)

// Magic begins and ends a Parquet file.
const Magic = "PAR1"

// File has had its footer read.
type File struct {
	file    *parquet.File
	root    *node
	columns []*column
	budget  int64 // of the bytes of pages that are held at once
}

// Open takes a test for the paths at which an event's time is expected.
func Open(r io.ReaderAt, size int64, isTime func(path []string) bool) (_ *File, err error) {
	defer explain(&err, func() string { return "the Parquet file cannot be read" })
	footer, err := findFooter(r, size)
	if err != nil {
		return nil, err
	}
	f := &File{budget: pageBudget}
	if f.file, err = parquet.OpenFile(r, size, parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true)); err != nil {
		return nil, damaged(err)
	}
	if err := checkAlone(r, f.file.Metadata(), footer); err != nil {
		return nil, err
	}
	if f.Rows() == 0 && len(f.file.Root().Columns()) == 0 { // as an empty data frame is written
		f.root = new(node)
		return f, nil
	}
	schema := planner{elements: f.file.Metadata().Schema, isTime: isTime}
	f.root, err = schema.root(f.file.Root())
	f.columns = schema.columns
	return f, err
}

// Rows is the number of rows that the footer gives.
func (f *File) Rows() int64 { return f.file.NumRows() }

// Names has those of the outermost columns, as the file has them.
func (f *File) Names() (names []string) {
	for _, child := range f.root.children {
		names = append(names, child.name)
	}
	return names
}

// Rename takes what the events should have in place of each of Names.
func (f *File) Rename(names []string) {
	for i, child := range f.root.children {
		child.key = keyOf(names[i])
	}
}

// Read calls each with every row, and returns its first error as it is. The event is valid only during the call.
func (f *File) Read(each func(row int, event []byte) error) error {
	rows := rowReader{File: f, groups: f.file.RowGroups()}
	defer rows.closeGroup()
	for {
		event, err := rows.next()
		if event == nil || err != nil {
			return err
		}
		if err := each(rows.done, event); err != nil {
			return err
		}
	}
}

type rowReader struct {
	*File
	groups []parquet.RowGroup // that are still to be opened
	left   int64              // rows of the open one
	done   int
	spill  spill
	event  []byte
}

// next returns nil after the last row.
func (r *rowReader) next() (_ []byte, err error) {
	defer explain(&err, func() string { return fmt.Sprintf("the Parquet file cannot be read from row %d on", r.done+1) })
	for r.left <= 0 {
		if err := r.endGroup(); err != nil {
			return nil, err
		}
		if len(r.groups) == 0 {
			return nil, r.checkTotal()
		}
		if err := r.openGroup(r.groups[0]); err != nil {
			return nil, err
		}
		r.groups = r.groups[1:]
	}
	if r.event, err = r.root.appendJSON(r.event[:0], 0); err != nil {
		return nil, err
	}
	r.left--
	r.done++
	return r.event, nil
}

func (r *rowReader) checkTotal() error {
	if int64(r.done) < r.Rows() { // some writers leave the total at 0
		return damaged(fmt.Errorf("its footer promises %d rows", r.Rows()))
	}
	return nil
}

// openGroup keeps the pages of as many columns as fit the budget, and spills the others.
func (r *rowReader) openGroup(group parquet.RowGroup) error {
	r.left = group.NumRows()
	if r.left == 0 {
		return nil
	}
	if len(r.columns) == 0 {
		return errMisaligned
	}
	room := r.budget
	chunks := r.file.Metadata().RowGroups[len(r.file.RowGroups())-len(r.groups)].Columns
	for i, c := range r.columns {
		need, err := survey(r.file, &chunks[i], c.Compression())
		if err != nil {
			return c.fault(err)
		}
		c.open(parquet.NewColumnChunkValueReader(group.ColumnChunks()[i]))
		if need <= max(room, spillBlock) {
			room -= need
		} else if err := r.spill.take(c); err != nil {
			return err
		}
	}
	return nil
}

// endGroup notices a column that has more rows than the others, whose values would have gone to the wrong events.
func (r *rowReader) endGroup() error {
	defer r.closeGroup()
	for _, c := range r.columns {
		if c.source == nil {
			continue
		}
		if more, err := c.fill(); err != nil {
			return err
		} else if more {
			return c.fault(errMisaligned)
		}
	}
	return nil
}

func (r *rowReader) closeGroup() {
	for _, c := range r.columns {
		c.close()
	}
	r.spill.close()
}

// explain is deferred. It also takes a panic, which is the library's answer to many damaged files.
func explain(err *error, what func() string) {
	if cause := recover(); cause != nil {
		*err = damaged(fmt.Errorf("%v", cause))
	}
	if *err != nil {
		*err = fmt.Errorf("%s: %w", what(), *err)
	}
}

func damaged(cause error) error {
	if cause == nil {
		return nil
	}
	return fmt.Errorf("it is damaged (%w)", cause)
}
