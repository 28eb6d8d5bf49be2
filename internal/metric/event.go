package metric

import (
	"slices"

	"github.com/headcount/headcount/internal/metric/cell"
)

// MaxKeyBytes is the longest site, key or member that may be counted.
const MaxKeyBytes = 8 << 10

// Event is a record, or one of several in it, as one metric sees it. Its slices are only read during the call they are passed to.
type Event struct {
	Position int64  // place in the partition's log; it only grows
	Time     int64  // microseconds since 1970
	Day      uint16 // days since 1970, in the configured zone
	Remove   bool
	// KeyOnly marks the event as a window is given it for one of MoreKeys. The total has it already.
	KeyOnly bool
	// Index is 0 for a record's only event, and else counts from 1. A record's events are added in order, with no snapshot between them.
	Index        uint16
	Site         []byte
	Key          []byte // empty counts toward the total alone
	Member       []byte
	Amount       int64
	Author, Text []byte // of a list's item

	// MoreKeys has the other values of an array whose first is Key. All differ. The event counts under each, and once in the total.
	MoreKeys [][]byte
	// AsSent has those of its texts that spelling.Tidy changed, as they were before. An erasure of 0.2.0 knows an id only so.
	AsSent [][]byte

	Measure float64        // a histogram's amount
	Cell    *cell.Labelled // nil unless the metric has dimensions or periods
	// TotalNote, unless nil, is where a window may note how it finds the total of Site. It is 0 until that window has done so.
	TotalNote *uint32

	// Alias, unless nil, is stored in place of Member wherever members are kept. A sketch still takes Member.
	Alias []byte
	// Token, unless nil, says that Member was erased. Then only a sketch takes it, and the audit counts Token, a decimal from 2^63 on.
	Token []byte
}

// StoredMember is the member as it is kept.
func (e *Event) StoredMember() []byte {
	switch {
	case e.Token != nil:
		return e.Token
	case e.Alias != nil:
		return e.Alias
	}
	return e.Member
}

// Follows reports whether an earlier event has the same position.
func (e *Event) Follows() bool { return e.Index > 1 }

// SetKeys takes any number of different keys.
func (e *Event) SetKeys(keys [][]byte) {
	e.Key, e.MoreKeys = nil, nil
	if len(keys) > 0 {
		e.Key, e.MoreKeys = keys[0], keys[1:]
	}
}

// Keys yields Key, even if it is empty, and then MoreKeys.
func (e *Event) Keys(yield func(key []byte) bool) {
	if yield(e.Key) {
		slices.Values(e.MoreKeys)(yield)
	}
}
