package registry

import (
	"slices"

	"github.com/headcount/headcount/internal/metric"
	"github.com/headcount/headcount/internal/spelling"
)

// Names is one sort of the names that a metric stores. The views have these words too.
type Names string

// The sorts of names.
const (
	Sites  Names = "site"
	Keys   Names = "key"
	Values Names = "value" // of dimensions
	IDs    Names = "id"
)

// Tidies reports whether the revision stores names as spelling.Tidy gives them, and not as they were sent.
func (r Revision) Tidies() bool { return !r.Definition.Reader.Before(metric.Reader3) }

// Spell returns a name as the revision stores it.
func (r Revision) Spell(name string) string {
	if r.Tidies() {
		return spelling.Respell(name)
	}
	return name
}

// Respelled reports whether a revision stores names as they were sent, while a newer live one tidies them.
// The view revisions decides the same.
func (h *History) Respelled(r Revision) bool {
	return !r.Tidies() && slices.ContainsFunc(h.after(r), func(newer Revision) bool { return newer.Live && newer.Tidies() })
}
