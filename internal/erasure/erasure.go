// Package erasure takes users' ids out of all that is stored, and keeps any replay from bringing them back.
// It has the command, the sweeps, the worker's part, and what a restore must repeat.
//
// An erasure remembers its ids only by their keyed hashes, with where the logs ended. It also stores its scope, which is its fields and
// sites, so that workers, sweeps and replays decide alike. It changes the registry, so every worker starts a new session.
// Before those ends a worker hashes each key and member, and stores a match by name nowhere.
//
//   - A sweep finds ids by their hashes, which needs no list of them. See erase.sql for how it keeps them out of ClickHouse's log.
//   - A running total has the column since: for an erased key, the erasure's end in its partition. That is part of the sorting key, so
//     a merge never mixes totals from before and after. Restores and sweeps drop those from before. Otherwise a window that was
//     restored before the deletion would bring the old sum back.
//   - Other rows of days have no positions. So the command takes all it finds, and then makes the workers forget what they have written.
//     Later sweeps take only the days that have a milestone before the ends, and no Return. A flush writes its returns before its rows.
//   - A worker that finds an erasure only after it has sent its rows sweeps their days itself. Should it die first, the rollup job does.
//   - An id is erased in every spelling: what is stored or read matches if its tidy form has one of the hashes. An alias hides
//     its spelling, so the erasure has one for each that is likely, or that a table has. An erasure with no scope knows only the one.
//   - An erased label has a sorting key of its own, and views prefer it. So a user who comes back is not tied to their earlier counts.
package erasure

import (
	"math"
	"slices"
	"time"

	"github.com/headcount/headcount/internal/calendar"
	"github.com/headcount/headcount/internal/registry"
	"github.com/headcount/headcount/internal/spelling"
)

const (
	// SweptFor is how long after an erasure sweeps look for its ids. A worker that is held up for longer sweeps as it wakes.
	SweptFor = 7 * 24 * time.Hour
	// MarkedFor is how long writers mark what its users do next, so that sweeps leave that. The last day allows for their clocks.
	MarkedFor = SweptFor + 24*time.Hour
)

// Erasure is one request to forget some users.
type Erasure struct {
	ID uint64
	At time.Time // by ClickHouse's clock
	// Hashes are of the tidy ids, and of their spellings' aliases. Lengths are those that any of the tidy ids has, in bytes.
	Hashes  []uint64
	Lengths []uint16
	// Ends has where each source's partitions ended. A source that could not be asked has no positions, and so no end.
	Ends map[uint64][]int64
	// Spared has the paths that hold no users' ids.
	Spared []string
	// Scope is nil in an erasure of schema version 9, which takes its ids from every site, and whose writers marked no totals.
	// Its hashes and lengths are those of the ids as they were typed.
	Scope *Scope
}

// New takes ids in any spelling. It fills in only Hashes and Lengths.
func New(keys *Keys, ids []string) *Erasure {
	e := new(Erasure)
	for _, id := range ids {
		tidy := spelling.Respell(id)
		e.Hashes = append(e.Hashes, keys.Erased.Hash([]byte(tidy)))
		for _, alias := range keys.aliases(id) {
			e.Hashes = append(e.Hashes, keys.Erased.Hash([]byte(alias)))
		}
		e.Lengths = append(e.Lengths, uint16(len(tidy)))
	}
	slices.Sort(e.Hashes) // so that an id's cannot be paired with its alias's
	e.Hashes = slices.Compact(e.Hashes)
	slices.Sort(e.Lengths)
	e.Lengths = slices.Compact(e.Lengths)
	return e
}

// Age goes by this host's clock.
func (e *Erasure) Age() time.Duration { return time.Since(e.At) }

// LastDay is the last day that had begun anywhere when the erasure was made.
func (e *Erasure) LastDay() uint16 { return uint16(calendar.LastBegun(e.At)) }

// End returns the position of the first record that is not erased.
func (e *Erasure) End(source uint64, partition int32) int64 {
	return endIn(e.Ends, source, partition)
}

func endIn(all map[uint64][]int64, source uint64, partition int32) int64 {
	ends, known := all[source]
	if known && len(ends) == 0 {
		return math.MaxInt64
	}
	return registry.At(ends, partition)
}

// Place is where a record is.
type Place struct {
	Source    uint64
	Partition int32
	Position  int64
}

// Follows reports whether the erasure came after a record.
func (e *Erasure) Follows(at Place) bool { return at.Position < e.End(at.Source, at.Partition) }
