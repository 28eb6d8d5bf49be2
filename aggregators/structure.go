package aggregators

import (
	"iter"

	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/internal/metric/ids"
)

// structure is a way of counting in memory. A kind of metric names the structures that it uses.
type structure struct {
	cost  Cost // of dropping one of its windows
	takes members
	// opener returns what makes an empty window for a metric.
	opener func(def *config.Metric, maxKeys int) func() window
}

// members says which events a structure takes, by their member.
type members int

const (
	everyMember members = iota
	integerMembers
	namedMembers // all but the integers
	erasedMembers
)

// sortOfMember also returns the stored member as a number, if it is one.
func (e *Event) sortOfMember() (uint64, members) {
	number, integer := ids.Integer(e.stored())
	switch {
	case e.Token != nil:
		return number, erasedMembers
	case integer:
		return number, integerMembers
	}
	return 0, namedMembers
}

// structures is filled, by name, by the file of each.
var structures = map[string]structure{}

// window is one day of one structure.
type window interface {
	// add is also given the member as a number, if it takes only integers.
	add(e *Event, number uint64) error
	// snapshot returns the rows that changed since the last one. Another goroutine may read them while counting goes on.
	snapshot(day uint16) iter.Seq[*Row]
	size() int // in bytes
}

// wholeWindow is a window that is only right once its stored rows are in it.
type wholeWindow interface {
	restore(row *Row)
	rows() int // that it would store
}

// boundedWindow is a wholeWindow that can be held to a number of keys.
type boundedWindow interface {
	keyCount() int       // without the totals
	holds(e *Event) bool // whether it has the event's key already
}
