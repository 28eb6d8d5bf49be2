// Package catalog keeps what is counted, and from where: the metrics' definitions, the sources, retention and erasures.
// A worker asks it for a Plan. The commands that show or repair those things are its methods.
package catalog

import (
	"context"
	"log/slog"
	"path"
	"slices"
	"time"

	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/ingest"
	"github.com/headcount/headcount/internal/warn"
	"github.com/headcount/headcount/sinks"
)

// Catalog holds some settings against the registry and the topics.
type Catalog struct {
	DB    *sinks.Store
	Kafka *ingest.Client // nil after OpenWithoutKafka

	cfg             *config.Config
	log             *warn.Log
	reportedVersion uint64 // of the last plan whose logs' ends were reported, or 0
	tidied          time.Time
}

// Open connects on first use. Close the catalog afterwards.
func Open(cfg *config.Config, log *slog.Logger) (*Catalog, error) {
	kafka, err := ingest.NewClient(cfg.Kafka)
	if err != nil {
		return nil, err
	}
	c, err := OpenWithoutKafka(cfg, log)
	if err != nil {
		return nil, err
	}
	c.Kafka = kafka
	return c, nil
}

// OpenWithoutKafka is enough for PrepareSchema, Register and the rollups, so those need none of Kafka's settings or files.
func OpenWithoutKafka(cfg *config.Config, log *slog.Logger) (*Catalog, error) {
	// No definition is stored that a worker could not count by.
	if _, err := ingest.NewDecoder(cfg.Metrics); err != nil {
		return nil, err
	}
	db, err := sinks.Open(cfg.ClickHouse)
	if err != nil {
		return nil, err
	}
	return &Catalog{DB: db, cfg: cfg, log: warn.New(log)}, nil
}

// Close drops the connections.
func (c *Catalog) Close() {
	if c.Kafka != nil {
		c.Kafka.Close()
	}
	_ = c.DB.Close() // every write was acknowledged or given up
}

// PrepareSchema migrates, or only checks if clickhouse.migrate is off.
func (c *Catalog) PrepareSchema(ctx context.Context) error {
	if c.cfg.ClickHouse.Migrate {
		return c.DB.Migrate(ctx)
	}
	return c.DB.CheckSchema(ctx)
}

// registry is for a command, which has not looked at the schema yet.
func (c *Catalog) registry(ctx context.Context) (*sinks.Registry, error) {
	if err := c.DB.CheckSchema(ctx); err != nil {
		return nil, err
	}
	return c.DB.Registry(ctx)
}

// SourceName is the name under which the registry has a topic.
func (c *Catalog) SourceName(topic string) string { return path.Join(c.cfg.Kafka.Cluster, topic) }

// reads reports whether the settings have a source, under any of its names.
func (c *Catalog) reads(registry *sinks.Registry, source sinks.Source) bool {
	return slices.ContainsFunc(c.cfg.Kafka.Topics, func(topic string) bool { return registry.Sources[c.SourceName(topic)].ID == source.ID })
}
