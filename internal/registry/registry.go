// Package registry reads and writes the stored state that decides how a record counts: the metrics' revisions, and the sources.
// Other features keep their own entries in it.
//
// A worker reads the registry's stamp before its rows, and again before its checkpoints. If it has changed, no checkpoint is written.
//
// # Revisions
//
// A day belongs to the newest live revision whose first day is not after it. History decides that in Go, and the view revisions in SQL.
// Days divide revisions, and not offsets, and each revision has an id of its own on its rows. So rival or frozen writers never share
// a row, and need no fence. Each revision, and each step of one to live or failed, is an entry of its own. None replaces another,
// so rivals lose no write, and nothing needs a lock.
//
// An old revision goes on taking late events until its days are closed. A revision stores where the logs ended, and its ignore rules.
// Before those ends only its own rules apply, so that every worker counts its days alike.
package registry

import (
	"context"
	"embed"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/headcount/headcount/sinks"
)

//go:embed *.sql
var files embed.FS

var sql = sinks.NewQueries(files)

// Registry is one state of it.
type Registry struct {
	// Histories has the revisions of each metric, by name, and Dropped the names of those that have none any more.
	Histories map[string]*History
	Dropped   map[string]bool
	// Claims has the revisions that are pending or have days, by id.
	Claims map[uint64]Claim
	// Discarded has the ids of the revisions that no view will show again.
	Discarded []uint64
	// Sources are by topic, after "cluster/" when kafka.cluster is set.
	Sources map[string]Source
	// Retired has the ids of the histories and sources that nobody counts any more. Retention does not wait for them.
	Retired map[uint64]bool
	// Closed and Sealed are the first days that retention has not closed, and not sealed.
	Closed, Sealed Days

	Stamp

	entries map[[2]string]Entry // the current ones, by class and name
}

// Days has a first day for every metric, under All, and a later one for some, under the ids of their histories.
type Days map[uint64]uint16

// All is the key of the day that holds for every metric.
const All = 0

// Of returns the day of one metric.
func (d Days) Of(history uint64) uint16 { return max(d[All], d[history]) }

// Passes reports whether any metric's day is later than it is in other.
func (d Days) Passes(other Days) bool {
	for metric, day := range d {
		if day > other.Of(metric) {
			return true
		}
	}
	return false
}

// Open is Read for a command, which has not looked at the schema yet.
func Open(ctx context.Context, db *sinks.DB) (*Registry, error) {
	if err := db.CheckSchema(ctx); err != nil {
		return nil, err
	}
	return Read(ctx, db)
}

// Read returns the current state. It fails if the schema is no longer this release's.
func Read(ctx context.Context, db *sinks.DB) (*Registry, error) {
	r, err := readOnce(ctx, db)
	if err == nil && r.lacksZones() { // shards are read at different moments, so one may show a revision before another shows its zones
		return readOnce(ctx, db)
	}
	return r, err
}

func readOnce(ctx context.Context, db *sinks.DB) (*Registry, error) {
	if err := db.CheckVersion(ctx); err != nil {
		return nil, err
	}
	var entries []Entry
	err := db.Query(ctx, sql.Of("read the registry", nil), func(rows driver.Rows) error {
		var e Entry
		err := e.Scan(rows)
		entries = append(entries, e)
		return err
	})
	if err != nil {
		return nil, err
	}
	return Of(entries)
}

// Of puts a state together from entries, each of which comes before any that it outdates.
func Of(entries []Entry) (*Registry, error) {
	r := &Registry{Histories: map[string]*History{}, Dropped: map[string]bool{}, Claims: map[uint64]Claim{},
		Sources: map[string]Source{}, Retired: map[uint64]bool{}, Closed: Days{}, Sealed: Days{}, entries: map[[2]string]Entry{}}
	for _, e := range entries {
		key := [2]string{e.Class, e.Name}
		if _, outdated := r.entries[key]; outdated {
			r.Discarded = append(r.Discarded, e.ID)
			continue
		}
		r.entries[key] = e
		if e.Class != Bookkeeping {
			r.Version += e.ID
		}
		if e.Class != Bookkeeping && !slices.Contains(erasuresAndUpdates, e.Class) {
			r.Barrier += e.ID
		}
		if err := r.take(e); err != nil {
			return nil, fmt.Errorf("the stored %s %q: %w", e.Class, e.Name, err)
		}
	}
	r.shareCuts()
	return r, r.gatherHistories()
}

func (r *Registry) take(e Entry) (err error) {
	switch e.Class {
	case "source":
		var source Source
		err = json.Unmarshal([]byte(e.Body), &source)
		r.Sources[e.Name] = source
	case "retired":
		var id uint64
		id, err = strconv.ParseUint(e.Name, 10, 64)
		r.Retired[id] = e.Body == "true"
	case "retention":
		err = r.takeRetention(e)
	}
	return err
}

// takeRetention reads an entry that is named by a step, and then by a history's id unless it is for all. Its version is the day.
func (r *Registry) takeRetention(e Entry) (err error) {
	step, id, own := strings.Cut(e.Name, " ")
	history := uint64(All)
	if own {
		history, err = strconv.ParseUint(id, 10, 64)
	}
	switch step {
	case "closed":
		r.Closed[history] = uint16(e.Version)
	case "sealed":
		r.Sealed[history] = uint16(e.Version)
	}
	return err
}

// Equal reports whether nothing differs, not even in bookkeeping.
func (r *Registry) Equal(other *Registry) bool { return maps.Equal(r.entries, other.entries) }

// Knows reports whether a metric was ever stored, even if it was dropped since.
func (r *Registry) Knows(metric string) bool { return r.Histories[metric] != nil || r.Dropped[metric] }

// NeedsIDSecret reports whether the database's ids are hashed with a secret that it does not keep.
// In place of the secret, the column readable_body has only that word.
func (r *Registry) NeedsIDSecret() bool { return r.Entry("secret", "").Body == "id_secret" }

// shareCuts gives all the names of a log its latest cuts, as they share its checkpoints.
func (r *Registry) shareCuts() {
	for _, name := range slices.Sorted(maps.Keys(r.Sources)) {
		for other, behind := range r.Sources {
			if latest := r.Sources[name]; behind.ID == latest.ID && len(behind.Cuts) < len(latest.Cuts) {
				r.Sources[other] = latest
			}
		}
	}
}
