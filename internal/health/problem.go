// Package health judges whether the figures can be trusted. It touches no server. `headcount status`, the warnings of the API and of
// `headcount query`, and the dashboard only show its list of problems.
//
// A worker's heartbeat runs beside its sessions, and no figure rests on it. So it is not synced to disk, backed up or simulated.
// The age of a lag needs no record's time: a record is overdue if the checkpoint is short of an end that a heartbeat saw a while ago.
// A gap is measured from a checkpoint, which is why a drain with nothing to read still flushes once where a stream has none.
package health

import (
	"slices"

	"github.com/headcount/headcount/internal/calendar"
)

// Problem is one reason why figures may be wrong.
type Problem struct {
	// Kind is a word by which the dashboard chooses a link.
	Kind string
	// Text starts in lower case, and names the remedy, with commands in backticks. It quotes no record, key or id.
	Text string
	// Brief is for the top of the dashboard, in three or four words. It may be empty.
	Brief string
	// Metrics are those whose figures it concerns. None is all.
	Metrics []string
	// Days are those whose figures it concerns. The zero value is all.
	Days calendar.Span
	// Fails makes `headcount status` exit with 1. It is for what lasts until someone acts, and ends once they have.
	Fails bool
}

// Concerns reports whether the problem bears on a metric's figures of some days.
func (p Problem) Concerns(metric string, days calendar.Span) bool {
	if len(p.Metrics) > 0 && !slices.Contains(p.Metrics, metric) {
		return false
	}
	return p.Days == calendar.Span{} || p.Days.From <= days.To && days.From <= p.Days.To
}
