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

	sealed    uint16 // the days before it have their final rollups, and no view shows their state
	request   retention.Request
	entries   map[[2]string]entry // the current ones, by kind and name
	outlines  map[uint64]outline  // of the current metrics, by id
	discarded []uint64            // ids of metrics that were dropped or rebuilt
}

// StoredMetric is a metric's current definition, as JSON, and the id on its rows.
type StoredMetric struct {
	ID         uint64
	Definition string // empty once dropped
}

// outline is what this package needs of a definition.
type outline struct {
	name           string
	Kind, Timezone string
}

func (o outline) daily() bool { return o.Kind != "set" && o.Kind != "list" }

var registryColumns = structure{"kind String", "name String", "epoch UInt64", "id UInt64", "body String", "schema_version UInt32"}

type entry struct {
	kind, name    string
	epoch, id     uint64
	body          string
	schemaVersion uint32 // of the release that wrote it
}

// newEntry makes an id that covers the body, so two rival definitions never share rows.
func newEntry(kind, name string, epoch uint64, body string) entry {
	return entry{kind, name, epoch, idOf(kind, name, fmt.Sprint(epoch), body), body, uint32(len(migrations()))}
}

func (e entry) values() []any { return []any{e.kind, e.name, e.epoch, e.id, e.body, e.schemaVersion} }

// Registry reads the current state. It fails if the schema is no longer this release's.
func (s *Store) Registry(ctx context.Context) (*Registry, error) {
	if err := s.checkSchemaVersion(ctx); err != nil {
		return nil, err
	}
	r := &Registry{Metrics: map[string]StoredMetric{}, Sources: map[string]Source{}, Retired: map[uint64]bool{},
		entries: map[[2]string]entry{}, outlines: map[uint64]outline{}}
	err := s.query(ctx, "read the registry", nil, func(rows driver.Rows) error {
		var e entry
		err := rows.Scan(&e.kind, &e.name, &e.epoch, &e.id, &e.body, &e.schemaVersion)
		key := [2]string{e.kind, e.name}
		if old, ok := r.entries[key]; ok && old.id != e.id && e.kind == "metric" {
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
			return nil, fmt.Errorf("the stored %s %q: %w", e.kind, e.name, err)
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
	case e.kind == "metric":
		r.Metrics[e.name] = StoredMetric{ID: e.id, Definition: e.body}
		// Define takes any text, and one that is not JSON has no rollups.
		o := outline{name: e.name}
		if json.Unmarshal([]byte(e.body), &o) == nil {
			r.outlines[e.id] = o
		}
	case e.kind == "source":
		var source Source
		err = json.Unmarshal([]byte(e.body), &source)
		r.Sources[e.name] = source
	case e.kind == "retired":
		var id uint64
		id, err = strconv.ParseUint(e.name, 10, 64)
		r.Retired[id] = e.body == "true"
	case e.kind == "retention" && e.name == "request":
		r.request.ID = e.id
		_, err = fmt.Sscan(e.body, &r.request.Before)
	case e.kind == "retention" && e.name == "closed":
		r.Closed = uint16(e.epoch)
	case e.kind == "retention" && e.name == "sealed":
		r.sealed = uint16(e.epoch)
	}
	return err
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

func (s *Store) register(ctx context.Context, seen *Registry, kind, name, body string) error {
	e := newEntry(kind, name, seen.entries[[2]string{kind, name}].epoch+1, body)
	return insert(ctx, s, "registry", registryColumns.names(), []entry{e}, entry.values)
}

func idOf(parts ...string) uint64 {
	hash := sha256.New()
	for _, part := range parts {
		hash.Write(append([]byte(part), 0))
	}
	return binary.BigEndian.Uint64(hash.Sum(nil))
}
