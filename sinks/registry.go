package sinks

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
)

// Registry is the stored state that decides how records are counted.
type Registry struct {
	Metrics map[string]StoredMetric
	Sources map[string]Source // by topic, after "cluster/" when kafka.cluster is set
	// Version differs between any two states of the registry.
	Version uint64

	// Closed is the first day whose events are still counted, as days since 1970.
	Closed uint16

	sealed  uint16 // the days before it have their final rollups, and no view shows their state
	epochs  map[[2]string]uint64
	retired []uint64 // ids of metrics that were dropped or rebuilt
}

// StoredMetric is a metric's current definition, as JSON, and the id on its rows.
type StoredMetric struct {
	ID         uint64
	Definition string // empty once dropped
}

type entry struct {
	kind, name string
	epoch, id  uint64
	value      string
}

// Registry reads the current state.
func (s *Store) Registry(ctx context.Context) (*Registry, error) {
	r := &Registry{Metrics: map[string]StoredMetric{}, Sources: map[string]Source{}, epochs: map[[2]string]uint64{}}
	current := map[[2]string]entry{}
	err := s.query(ctx, "read the registry", nil, func(rows driver.Rows) error {
		var e entry
		err := rows.Scan(&e.kind, &e.name, &e.epoch, &e.id, &e.value)
		key := [2]string{e.kind, e.name}
		if old, ok := current[key]; ok && old.id != e.id && e.kind == "metric" {
			r.retired = append(r.retired, old.id)
		}
		current[key] = e
		return err
	})
	if err != nil {
		return nil, err
	}
	for key, e := range current {
		r.epochs[key] = e.epoch
		r.Version += e.id
		switch e.kind {
		case "metric":
			r.Metrics[e.name] = StoredMetric{ID: e.id, Definition: e.value}
		case "source":
			var source Source
			if err := json.Unmarshal([]byte(e.value), &source); err != nil {
				return nil, fmt.Errorf("the stored source %q: %w", e.name, err)
			}
			r.Sources[e.name] = source
		}
	}
	r.Closed, r.sealed = uint16(r.epochs[[2]string{"retention", "closed"}]), uint16(r.epochs[[2]string{"retention", "sealed"}])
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
	value, err := json.Marshal(source)
	if err != nil {
		return err
	}
	return s.register(ctx, seen, "source", name, string(value))
}

func (s *Store) register(ctx context.Context, seen *Registry, kind, name, value string) error {
	return s.registerAt(ctx, seen.epochs[[2]string{kind, name}]+1, kind, name, value)
}

func (s *Store) registerAt(ctx context.Context, epoch uint64, kind, name, value string) error {
	// The id covers the value, so two rival definitions never share rows.
	e := entry{kind, name, epoch, idOf(kind, name, fmt.Sprint(epoch), value), value}
	return insert(ctx, s, "registry", "kind, name, epoch, id, value", []entry{e},
		func(e entry) []any { return []any{e.kind, e.name, e.epoch, e.id, e.value} })
}

func idOf(parts ...string) uint64 {
	hash := sha256.New()
	for _, part := range parts {
		hash.Write(append([]byte(part), 0))
	}
	return binary.BigEndian.Uint64(hash.Sum(nil))
}
