package sinks

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/headcount/headcount/internal/base/kind"
	"github.com/headcount/headcount/internal/base/retention"
)

// Registry is the stored state that decides how records are counted.
type Registry struct {
	Metrics map[string]StoredMetric
	Sources map[string]Source // by topic, after "cluster/" when kafka.cluster is set
	// Version differs between any two states of the registry.
	Version uint64

	// Closed is the first day whose events are still counted, as days since 1970.
	Closed uint16
	// Closing, unless 0, is the id of a request to close more days. It waits for WriteLogEnds and CloseIfRead.
	Closing uint64
	// Retired has the ids of the metrics and sources that nobody counts any more. Retention does not wait for them.
	Retired map[uint64]bool

	sealed     uint16 // the days before it have their final rollups, and no view shows their state
	request    retention.Request
	entries    map[[2]string]entry // the current ones, by class and name
	outlines   map[uint64]outline  // of the current metrics, by id
	unreadable map[string]error    // the current metrics that have no outline, by name
	discarded  []uint64            // ids of metrics that were dropped or rebuilt
}

// StoredMetric is a metric's current definition, as JSON, and the id on its rows.
type StoredMetric struct {
	ID         uint64
	Definition string // empty once dropped
}

// outline is what this package needs of a definition.
type outline struct {
	name, timezone string
	kind           kind.Kind
}

func parseOutline(name, definition string) (outline, error) {
	var stored struct{ Kind, Timezone string }
	err := json.Unmarshal([]byte(definition), &stored)
	return outline{name, stored.Timezone, kind.Named(stored.Kind)}, err
}

// awaited reports whether retention waits for the metric. A kind that is not known may have days.
func (o outline) awaited() bool { return o.kind.Daily || !o.kind.Known() }

var registryColumns = columnList{"kind String", "name String", "epoch UInt64", "id UInt64", "body String", "schema_version UInt32"}

// entry is a row of the registry. Of those with one class and name, the highest version is current.
type entry struct {
	class, name   string // the columns kind and name
	version, id   uint64 // the columns epoch and id
	body          string
	schemaVersion uint32 // of the release that wrote it
}

// newEntry makes an id that covers the body, so two rival definitions never share rows.
func newEntry(class, name string, version uint64, body string) entry {
	return entry{class, name, version, idOf(class, name, fmt.Sprint(version), body), body, uint32(len(migrations))}
}

func (e entry) values() []any {
	return []any{e.class, e.name, e.version, e.id, e.body, e.schemaVersion}
}

// Registry reads the current state. It fails if the schema is no longer this release's.
func (s *Store) Registry(ctx context.Context) (*Registry, error) {
	if err := s.checkSchemaVersion(ctx); err != nil {
		return nil, err
	}
	r := &Registry{Metrics: map[string]StoredMetric{}, Sources: map[string]Source{}, Retired: map[uint64]bool{},
		entries: map[[2]string]entry{}, outlines: map[uint64]outline{}, unreadable: map[string]error{}}
	err := s.query(ctx, "read the registry", nil, func(rows driver.Rows) error {
		var e entry
		err := rows.Scan(&e.class, &e.name, &e.version, &e.id, &e.body, &e.schemaVersion)
		key := [2]string{e.class, e.name}
		if old, ok := r.entries[key]; ok && old.id != e.id && e.class == "metric" {
			r.discarded = append(r.discarded, old.id)
		}
		r.entries[key] = e
		return err
	})
	if err != nil {
		return nil, err
	}
	for _, e := range r.entries {
		r.Version += e.id
		if err := r.take(e); err != nil {
			return nil, fmt.Errorf("the stored %s %q: %w", e.class, e.name, err)
		}
	}
	if r.request.Before > r.Closed {
		r.Closing = r.request.ID
	}
	// A log's checkpoints are shared by all its names, so its cuts must be too.
	for _, name := range slices.Sorted(maps.Keys(r.Sources)) {
		for other, behind := range r.Sources {
			if latest := r.Sources[name]; behind.ID == latest.ID && len(behind.Cuts) < len(latest.Cuts) {
				r.Sources[other] = latest
			}
		}
	}
	return r, nil
}

func (r *Registry) take(e entry) (err error) {
	switch {
	case e.class == "metric":
		r.Metrics[e.name] = StoredMetric{ID: e.id, Definition: e.body}
		r.takeDefinition(e)
	case e.class == "source":
		var source Source
		err = json.Unmarshal([]byte(e.body), &source)
		r.Sources[e.name] = source
	case e.class == "retired":
		var id uint64
		id, err = strconv.ParseUint(e.name, 10, 64)
		r.Retired[id] = e.body == "true"
	case e.class == "retention" && e.name == "request":
		r.request.ID = e.id
		_, err = fmt.Sscan(e.body, &r.request.Before)
	case e.class == "retention" && e.name == "closed":
		r.Closed = uint16(e.version)
	case e.class == "retention" && e.name == "sealed":
		r.sealed = uint16(e.version)
	}
	return err
}

// takeDefinition cannot fail, as Define takes any text. A rollup tells of those that it has to pass over.
func (r *Registry) takeDefinition(e entry) {
	if e.body == "" {
		return
	}
	o, err := parseOutline(e.name, e.body)
	if err != nil {
		r.unreadable[e.name] = err
		return
	}
	r.outlines[e.id] = o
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
	body, err := json.Marshal(source)
	if err != nil {
		return err
	}
	return s.register(ctx, seen, "source", name, string(body))
}

// SetRetired stores whether the metric or source with an id is in Registry.Retired.
func (s *Store) SetRetired(ctx context.Context, seen *Registry, id uint64, retired bool) error {
	return s.register(ctx, seen, "retired", fmt.Sprint(id), strconv.FormatBool(retired))
}

func (s *Store) register(ctx context.Context, seen *Registry, class, name, body string) error {
	e := newEntry(class, name, seen.entries[[2]string{class, name}].version+1, body)
	return insert(ctx, s, "registry", registryColumns.names(), []entry{e}, entry.values)
}

func idOf(parts ...string) uint64 {
	hash := sha256.New()
	for _, part := range parts {
		hash.Write(append([]byte(part), 0))
	}
	return binary.BigEndian.Uint64(hash.Sum(nil))
}
