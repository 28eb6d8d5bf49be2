package worker

import (
	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/ingest"
	"github.com/headcount/headcount/internal/pipeline"
	"github.com/headcount/headcount/internal/servers/kafkaconn"
	"github.com/headcount/headcount/internal/servers/schemaconn"
	"github.com/headcount/headcount/sinks"
)

// Servers are the connections that a worker is given.
type Servers struct {
	DB      *sinks.DB
	Kafka   *ingest.Client
	Admin   *kafkaconn.Conn // for what ingest does not ask
	Schemas pipeline.SchemaRegistry
}

// Connect does no I/O. Close the connections after use.
func Connect(cfg *config.Config) (s Servers, err error) {
	if _, err := ingest.NewDecoder(cfg.Metrics); err != nil { // so that no definition is stored that cannot be counted by
		return s, err
	}
	if s.Schemas, err = schemaconn.New(cfg.SchemaRegistry); err != nil {
		return s, err
	}
	if s.Admin, err = kafkaconn.New(cfg.Kafka); err != nil {
		return s, err
	}
	if s.Kafka, err = ingest.NewClient(cfg.Kafka); err != nil {
		return s, err
	}
	s.DB, err = sinks.Connect(cfg.ClickHouse)
	return s, err
}

// Close drops the connections.
func (s Servers) Close() {
	s.Admin.Close()
	s.Kafka.Close()
	s.DB.Close()
}
