package metric

import (
	"cmp"

	"github.com/headcount/headcount/internal/format"
	"github.com/headcount/headcount/internal/spelling"
)

// ReaderVersion numbers the rules by which records are read. New rules may change a record's outcome, and a replay must agree with
// the stored rows. So a stored definition keeps its version until `metric update`. No setting chooses one: zero stands for the latest.
type ReaderVersion int

// The versions of the reader.
const (
	Reader1 ReaderVersion = iota + 1 // of release 0.1.0
	Reader2                          // of release 0.2.0
	Reader3

	LatestReader = Reader3
)

// OrLatest returns the version that v stands for.
func (v ReaderVersion) OrLatest() ReaderVersion { return cmp.Or(v, LatestReader) }

// Edition is how the version compiles schemas.
func (v ReaderVersion) Edition() format.Edition {
	if v.Before(Reader3) {
		return format.Former
	}
	return format.Latest
}

// Groupings lists the paths at which the version looks for one that the settings name.
func (v ReaderVersion) Groupings(path string) []string {
	if v.Before(Reader3) {
		return []string{path}
	}
	return spelling.Groupings(path)
}

// Spell returns a name that the settings give as the version would count it.
func (v ReaderVersion) Spell(name string) string {
	if v.Before(Reader3) {
		return name
	}
	return spelling.Tidy(name)
}

// Before reports whether v lacks the rules that came with another version.
func (v ReaderVersion) Before(other ReaderVersion) bool { return v.OrLatest() < other }
