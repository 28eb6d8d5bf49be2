package rollup

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"time"

	"github.com/headcount/headcount/internal/metric"
	"github.com/headcount/headcount/internal/registry"
	"github.com/headcount/headcount/sinks"
)

// A rival's end may let a rollup take some days in the middle of their deletion, so its own end outdates them again.
// Its process may die first, while the server goes on deleting. So a deletion notes its days in the registry until it has ended,
// and each other's end outdates them too.

const (
	// noteNames bounds the registry's entries. Two deletions at once seldom draw the same.
	noteNames = 1024
	// deletingFor is as long as a patient connection waits for a statement.
	deletingFor = 24 * time.Hour
)

func noteName(number int) string { return fmt.Sprint("deletion ", number) }

// note is the body of such an entry. It is empty once the deletion has ended.
type note struct {
	At   time.Time           `json:"at"`
	Days map[uint64][]uint16 `json:"days"` // by revision
}

// Deletion takes state out of some days. Its zero value has none yet.
type Deletion struct {
	days map[metricDay]bool
	name string // of its note
}

// Begun reports whether it has any days.
func (d *Deletion) Begun() bool { return len(d.days) > 0 }

// MustEnd reports whether it has begun, or another deletion may have been cut short.
func (d *Deletion) MustEnd(seen *registry.Registry) bool {
	return d.Begun() || IsDeleting(seen) || len(openNotes(seen)) > 0
}

// Extend must come before anything is deleted from some days of some revisions.
func (d *Deletion) Extend(ctx context.Context, db *sinks.DB, revisions []uint64, days []uint16) error {
	if d.days == nil {
		d.days, d.name = map[metricDay]bool{}, noteName(rand.IntN(noteNames))
	}
	added := map[metricDay]bool{}
	for _, revision := range revisions {
		for _, day := range days {
			if at := (metricDay{revision, day}); !d.days[at] {
				d.days[at], added[at] = true, true
			}
		}
	}
	if len(added) == 0 {
		return nil
	}
	if err := d.writeNote(ctx, db); err != nil {
		return err
	}
	return outdate(ctx, db, added)
}

func (d *Deletion) writeNote(ctx context.Context, db *sinks.DB) error {
	seen, err := registry.Read(ctx, db)
	if err != nil {
		return err
	}
	n := note{At: time.Now().UTC(), Days: map[uint64][]uint16{}}
	for at := range d.days {
		n.Days[at.metric] = append(n.Days[at.metric], at.day)
	}
	return seen.Put(ctx, db, registry.Bookkeeping, d.name, metric.JSON(n))
}

// End lets rollups trust the state again. It also ends any deletion that was cut short.
func (d *Deletion) End(ctx context.Context, db *sinks.DB) error {
	seen, err := registry.Read(ctx, db)
	if err != nil {
		return err
	}
	days := map[metricDay]bool{}
	maps.Copy(days, d.days)
	var ended []registry.Entry
	for name, n := range openNotes(seen) {
		n.addTo(days)
		if name == d.name || time.Since(n.At) > deletingFor {
			ended = append(ended, seen.Next(registry.Bookkeeping, name, ""))
		}
	}
	if err := outdate(ctx, db, days); err != nil {
		return err
	}
	if _, _, err := nextGeneration(ctx, db, false); err != nil {
		return err
	}
	return registry.Write(ctx, db, ended...)
}

func (n note) addTo(all map[metricDay]bool) {
	for revision, days := range n.Days {
		for _, day := range days {
			all[metricDay{revision, day}] = true
		}
	}
}

// openNotes returns those of the deletions that have not ended, by name.
func openNotes(seen *registry.Registry) map[string]note {
	open := map[string]note{}
	for number := range noteNames {
		name := noteName(number)
		var n note
		if body := seen.Entry(registry.Bookkeeping, name).Body; body != "" && json.Unmarshal([]byte(body), &n) == nil {
			open[name] = n
		}
	}
	return open
}
