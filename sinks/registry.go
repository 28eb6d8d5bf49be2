package sinks

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/headcount/headcount/internal/base/revision"
	"github.com/headcount/headcount/internal/retention"
)

// Registry is the stored state that decides how records are counted.
type Registry struct {
	Metrics map[string]StoredMetric
	Sources map[string]Source // by topic, after "cluster/" when kafka.cluster is set
	// Version differs between any two states of the registry.
	Version uint64
	// Barrier is Version without the erasures and updates. Records that came before one of those may be checkpointed by a writer
	// that has not heard of it. No other change allows that.
	Barrier uint64

	// Closed is the first day whose events are still counted, as days since 1970. A metric's history may have a later one.
	Closed uint16
	// Closing, unless 0, is the id of a request to close more days. It waits for WriteLogEnds and CloseIfRead.
	Closing uint64
	// Retired has the ids of the metrics and sources that nobody counts any more. Retention does not wait for them.
	Retired map[uint64]bool
	// Histories has the revisions of each metric that was not dropped, by name.
	Histories map[string]*revision.History
	// Erasures changes with each erasure, and is 0 before the first.
	Erasures uint64

	retention  retention.State
	entries    map[[2]string]entry // the current ones, by class and name
	outlines   map[uint64]outline  // of the revisions that are pending or have days, by id
	unreadable map[string]error    // the metrics with a revision that has no outline, by name
	discarded  []uint64            // ids of revisions that no view will show again
}

// StoredMetric is a metric's current definition, as JSON, and the id on the rows of its latest days.
type StoredMetric struct {
	ID         uint64
	Definition string // empty once dropped
}

// Registry reads the current state. It fails if the schema is no longer this release's.
func (s *Store) Registry(ctx context.Context) (*Registry, error) {
	if err := s.checkSchemaVersion(ctx); err != nil {
		return nil, err
	}
	r := &Registry{Metrics: map[string]StoredMetric{}, Sources: map[string]Source{}, Retired: map[uint64]bool{},
		retention: retention.State{Closed: retention.Days{}, Sealed: retention.Days{}}, entries: map[[2]string]entry{}}
	err := s.query(ctx, "read the registry", nil, func(rows driver.Rows) error {
		var e entry
		err := e.scan(rows)
		key := [2]string{e.class, e.name}
		if _, outdated := r.entries[key]; outdated {
			r.discarded = append(r.discarded, e.id)
		} else {
			r.entries[key] = e
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	for _, e := range r.entries {
		if e.class != bookkeeping {
			r.Version += e.id
		}
		if e.class != bookkeeping && !slices.Contains(erasuresAndUpdates, e.class) {
			r.Barrier += e.id
		}
		if err := r.take(e); err != nil {
			return nil, fmt.Errorf("the stored %s %q: %w", e.class, e.name, err)
		}
	}
	r.Closed = r.retention.Closed[retention.All]
	if r.retention.Request.Before.Passes(r.retention.Closed) {
		r.Closing = r.retention.Request.ID
	}
	r.shareCuts()
	return r, r.gatherHistories()
}

func (r *Registry) take(e entry) (err error) {
	switch e.class {
	case "metric":
		r.Metrics[e.name] = StoredMetric{ID: e.id, Definition: e.body}
	case "source":
		var source Source
		err = json.Unmarshal([]byte(e.body), &source)
		r.Sources[e.name] = source
	case "retired":
		var id uint64
		id, err = strconv.ParseUint(e.name, 10, 64)
		r.Retired[id] = e.body == "true"
	case "erasures":
		r.Erasures = e.id
	case "retention":
		err = r.takeRetention(e)
	}
	return err
}

// takeRetention reads an entry that is named by a step, and then by a metric's id unless it is for all.
func (r *Registry) takeRetention(e entry) (err error) {
	step, id, own := strings.Cut(e.name, " ")
	metric := uint64(retention.All)
	if own {
		metric, err = strconv.ParseUint(id, 10, 64)
	}
	switch step {
	case "request":
		var asked requestBody
		err = json.Unmarshal([]byte(e.body), &asked)
		r.retention.Request = retention.Request{ID: e.id, Before: asked.Before}
	case "closed":
		r.retention.Closed[metric] = uint16(e.version)
	case "sealed":
		r.retention.Sealed[metric] = uint16(e.version)
	}
	return err
}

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

// Define starts a metric afresh under a new id, or drops it if definition is empty.
// Seen is the state that the decision was made on, so workers that decide alike write the same row.
func (s *Store) Define(ctx context.Context, seen *Registry, name, definition string) error {
	return s.register(ctx, seen, "metric", name, definition)
}

// Bind stores what log a topic is. A source with no ID gets one.
func (s *Store) Bind(ctx context.Context, seen *Registry, name string, source Source) error {
	if source.ID == 0 {
		source.ID = idOf("source", name)
	}
	return s.register(ctx, seen, "source", name, asJSON(source))
}

// SetRetired stores whether the metric or source with an id is in Registry.Retired. A metric's is that of its history.
func (s *Store) SetRetired(ctx context.Context, seen *Registry, id uint64, retired bool) error {
	return s.register(ctx, seen, "retired", fmt.Sprint(id), strconv.FormatBool(retired))
}
