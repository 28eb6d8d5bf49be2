package kind

import (
	"iter"

	"github.com/headcount/headcount/internal/metric"
)

// WindowOf is one day of one structure, for one metric.
type WindowOf[R Row] interface {
	// Add is also given the member as a number, if the structure takes only integers. An error refuses the event.
	Add(e *metric.Event, number uint64) error
	// Snapshot returns the rows that changed since the last one. Another goroutine may read them while counting goes on.
	Snapshot(day uint16) iter.Seq[R]
	// Size is in bytes.
	Size() int
}

// TotalsOf is a window that counts a key right only once the key's stored rows are in it.
type TotalsOf[R Row] interface {
	WindowOf[R]
	Restore(row R)
	// Rows is how many it would store, and KeyCount how many of those are no site's total.
	Rows() int
	KeyCount() int
	// Absent says how many rows the event would add under a key, its site's total included. KeyCount must have been called since the last
	// new one.
	Absent(e *metric.Event, key []byte) int
	// Names yields what each row is about.
	Names(yield func(Name) bool)
}

// Name is a site's key as a window holds it. The site's total has none.
type Name struct {
	Site, Key string
	Digest    bool // the key is too long to hold, so this is its hash
}

// These are windows whose type of row is no longer told.
type (
	Window = WindowOf[Row]
	Totals = TotalsOf[Row]
)

// Cost orders windows by the work that dropping one causes, per byte freed.
type Cost int

// The costs of dropping a window.
const (
	Idle     Cost = iota // none, as it holds nothing or was not used lately
	Resend               // members are written again
	Resketch             // codes are written again
	Reload               // its rows are read back
	Thrash               // the next event will read its rows back
)

// Takes says which events a structure takes, by their member.
type Takes int

// The sorts of member. Each but the first keeps ids, and is left out under audit.ids: none.
const (
	EveryMember Takes = iota
	IntegerMembers
	NamedMembers // all but the integers
	ErasedMembers
)

// Structure is a way of counting in memory that only saves writes, so that a window may start empty at any time.
type Structure[R Row] struct {
	Cost  Cost
	Takes Takes
	// Open returns what makes a metric's empty windows.
	Open func(*metric.Definition) func() WindowOf[R]
}

// Series is a structure, with the table that takes its rows.
type Series struct {
	Table *Table
	Cost  Cost
	Takes Takes
	// Open returns what makes a metric's empty windows. They are Totals if the table has totals.
	Open func(*metric.Definition) func() Window
}

// Into sends the structure's rows to a table.
func (s Structure[R]) Into(table TableOf[R]) Series {
	return Series{table.Table, s.Cost, s.Takes, func(def *metric.Definition) func() Window {
		open := s.Open(def)
		return func() Window { return window[R]{open()} }
	}}
}

// Running is Into for running totals.
func Running[R TotalRow, W TotalsOf[R]](open func() W, table TotalsTable[R]) Series {
	return Series{table.Table, Reload, EveryMember, func(*metric.Definition) func() Window {
		return func() Window { return totals[R]{open()} }
	}}
}

type window[R Row] struct{ WindowOf[R] }

func (w window[R]) Snapshot(day uint16) iter.Seq[Row] { return untyped(w.WindowOf.Snapshot(day)) }

type totals[R Row] struct{ TotalsOf[R] }

func (t totals[R]) Snapshot(day uint16) iter.Seq[Row] { return untyped(t.TotalsOf.Snapshot(day)) }
func (t totals[R]) Restore(row Row)                   { t.TotalsOf.Restore(row.(R)) }
