package kind

import (
	"iter"

	"github.com/headcount/headcount/internal/metric/cell"
)

// Row is a fact that stays true however often and in whatever order it is written. Each structure has its own type, which embeds Subject.
type Row interface{ About() *Subject }

// Subject is what a row is about.
type Subject struct {
	Day       uint16
	Site, Key string
	Cell      cell.Cell // zero in a row of a whole day
}

// About makes a Row of whatever embeds a Subject.
func (s *Subject) About() *Subject { return s }

// Members is a row that stores users' ids besides its key.
type Members interface {
	// EachMember passes on each, as text. It may use the buffer for that.
	EachMember(buffer []byte, each func(id []byte))
}

// Total is the sum of a key's events in one partition, up to the one at Position. The highest Position wins.
type Total struct {
	Subject
	Score, Position int64
	// Since is the position from which it counts. It is 0 unless its key was erased, and windows neither set nor read it.
	Since int64
}

// TotalRow is a row that is a Total, or embeds one.
type TotalRow interface {
	Row
	Running() *Total
	// Piece tells apart the rows of one Subject.
	Piece() int32
}

// Piece is 0, as a Subject has one Total.
func (*Total) Piece() int32 { return 0 }

// Running makes a TotalRow of whatever embeds a Total.
func (t *Total) Running() *Total { return t }

// Label has the values that a cell's combination stands for.
type Label struct {
	Subject
	Dimensions, Values []string
}

func (l *Label) erasedValues() (n uint8) {
	for _, value := range l.Values {
		if value == cell.Erased {
			n++
		}
	}
	return n
}

// Rows is the change to one window.
type Rows struct {
	Table *Table
	Day   uint16
	// Each may be ranged over again, and while counting goes on. It reuses the row and its slices.
	Each iter.Seq[Row]
}

// All yields the rows, if they are running totals.
func (r Rows) All(yield func(*Total) bool) {
	for row := range r.Each {
		if total, is := row.(TotalRow); !is || !yield(total.Running()) {
			return
		}
	}
}

// untyped loses the type of some rows, once the compiler has held it against their table's.
func untyped[R Row](rows iter.Seq[R]) iter.Seq[Row] {
	return func(yield func(Row) bool) {
		rows(func(row R) bool { return yield(row) })
	}
}
