package aggregators

import (
	"iter"

	"github.com/headcount/headcount/config"
)

// structure is a way of counting in memory. A kind of metric names the structures that it uses.
type structure struct {
	cost Cost // of dropping one of its windows
	// opener returns what makes an empty window for a metric.
	opener func(def *config.Metric, maxKeys int) func() window
}

// structures is filled, by name, by the file of each.
var structures = map[string]structure{}

// window is one day of one structure.
type window interface {
	add(e *Event) error
	// snapshot returns the rows that changed since the last one. Another goroutine may read them while counting goes on.
	snapshot(day uint16) iter.Seq[*Row]
	size() int // in bytes
}

// wholeWindow is a window that is only right once its stored rows are in it.
type wholeWindow interface {
	restore(row *Row)
}
