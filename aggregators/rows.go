// Package aggregators keeps Redis's statistics types in day windows and hands back what changed.
// It has no I/O, clock or locks: the caller owns each value.
package aggregators

import (
	"iter"

	"github.com/headcount/headcount/internal/metric/cell"
)

// Event is a record, or one of several in it, as one metric sees it. Its slices are only read during the call they are passed to.
type Event struct {
	Position int64  // place in the partition's log; it only grows
	Time     int64  // microseconds since 1970
	Day      uint16 // days since 1970, in the configured zone
	Remove   bool
	// Index is 0 for a record's only event, and else counts from 1. A record's events are added in order, with no snapshot between them.
	Index        uint16
	Site         []byte
	Key          []byte // empty counts toward the total alone
	Member       []byte
	Amount       int64
	Author, Text []byte // of a list's item

	Measure float64        // a histogram's amount
	Cell    *cell.Labelled // nil unless the metric has dimensions or periods

	// Alias, unless nil, is stored in place of Member wherever members are kept. A sketch still takes Member.
	Alias []byte
	// Token, unless nil, says that Member was erased. Then only a sketch takes it, and the audit counts Token, a decimal from 2^63 on.
	Token []byte
}

// stored is the member as it is kept.
func (e *Event) stored() []byte {
	switch {
	case e.Token != nil:
		return e.Token
	case e.Alias != nil:
		return e.Alias
	}
	return e.Member
}

// Shape says which fields of a Row are set, and so how rows merge.
type Shape int

// The shapes of rows, as the list of kinds numbers them. A kind may have a shape that is not named here.
const (
	Scores      Shape = iota // Score and Position; the highest Position wins
	Sketches                 // Codes, Precision and Audited; merged by OR
	Bitmaps                  // Member, Word and Bits; merged by OR
	Memberships              // Member, Removed, Time and Position; the latest wins
	Items                    // Member, Author, Text, Time and Position; the earliest Time stands, with the latest Author and Text
	Packs                    // Bucket, UUIDs and Names; merged by union
)

// Row is a fact that stays true however often and in whatever order it is written.
type Row struct {
	Day       uint16
	Site, Key string

	// Score is a running total in a row of Scores. In a row that stands for one event, it is that event's amount.
	Score, Position int64
	// Since is the position from which a running total counts. It is 0 unless its key was erased, and windows neither set nor read it.
	Since int64

	// Codes holds (r-1)<<Precision | i for each rank r that register i newly reached.
	Codes     []uint32
	Precision uint8
	Audited   bool

	// An integer id is bit id&63 of word id>>6. Any other is Member, with word 0 and bit 0.
	Member     string
	Word, Bits uint64

	// A pack has many members that are not integers. Bucket is the CRC-32 of each modulo 1,024, or 1,024 if they were not sorted.
	Bucket uint16
	UUIDs  [][16]byte
	Names  []string

	Time         int64
	Removed      bool
	Author, Text string

	// Cell is zero in a row of a whole day. A row of labels has its Combination, with the Values of the metric's Dimensions.
	Cell               cell.Cell
	Dimensions, Values []string

	// A histogram's row has Score amounts in one Interval, which add up to Sum.
	Interval int32
	Sum      float64
}

// Rows is the change to one window. All may be ranged over again, and while counting goes on.
// It reuses the Row and its slices.
type Rows struct {
	Shape Shape
	Day   uint16
	All   iter.Seq[*Row]
}
