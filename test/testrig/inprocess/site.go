// Package inprocess is the rig for testing a feature's rules in its own package: a migrated database, a topic, and the settings
// that name them. It imports every feature, so a test that uses it is in the package NAME_test.
package inprocess

import (
	"bytes"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/ingest"
	"github.com/headcount/headcount/internal/plan"
	"github.com/headcount/headcount/internal/registry"
	"github.com/headcount/headcount/internal/servers/stack"
	"github.com/headcount/headcount/internal/warn"
	"github.com/headcount/headcount/sinks"
	"github.com/headcount/headcount/test/testrig"
)

// Site is one installation.
type Site struct {
	T     *testing.T
	DSN   string
	DB    *sinks.DB
	Kafka *stack.Kafka
	Log   *slog.Logger

	logged    *logged
	file      string
	overrides map[string]any
}

// New has a topic of one partition, and an empty database that other tests have used.
func New(t *testing.T) *Site {
	return On(t, testrig.MigratedClickHouse(t, func(dsn string) { On(t, dsn).Migrate() }))
}

// Own is New with a database that no other test will use.
func Own(t *testing.T) *Site { return On(t, testrig.ClickHouse(t)).Migrate() }

// On takes a database as it is. Each setting is KEY=VALUE.
func On(t *testing.T, dsn string, settings ...string) *Site {
	t.Helper()
	s := &Site{T: t, DSN: dsn, Kafka: testrig.Kafka(t, 1), logged: new(logged), overrides: map[string]any{
		"clickhouse.dsn": dsn, "clickhouse.delete_delay": "0s", "kafka.session_timeout": "3s",
	}}
	s = s.With(settings...)
	s.Log = slog.New(slog.NewTextHandler(s.logged, nil))
	var err error
	s.DB, err = sinks.Connect(s.Config().ClickHouse)
	s.Must(err)
	t.Cleanup(s.DB.Close)
	return s
}

// Migrate returns the site.
func (s *Site) Migrate() *Site {
	s.T.Helper()
	s.Must(s.DB.Migrate(s.T.Context()))
	return s
}

// With returns a copy that has more settings, each KEY=VALUE.
func (s *Site) With(settings ...string) *Site {
	c := *s
	c.overrides = maps.Clone(s.overrides)
	for _, setting := range settings {
		key, value, _ := strings.Cut(setting, "=")
		c.overrides[key] = value
	}
	return &c
}

// WithFile returns a copy that has a file of settings.
func (s *Site) WithFile(yaml string) *Site {
	c := *s
	c.file = filepath.Join(s.T.TempDir(), "headcount.yaml")
	s.Must(os.WriteFile(c.file, []byte(yaml), 0o600))
	return &c
}

// Config loads the settings.
func (s *Site) Config() *config.Config {
	s.T.Helper()
	cfg, err := config.Load(s.file, s.With("kafka.brokers="+strings.Join(s.Kafka.Brokers, ",")).overrides)
	s.Must(err)
	return cfg
}

// Planner converts to what carries out any other feature's commands, such as an update.Updater.
func (s *Site) Planner() plan.Planner {
	s.T.Helper()
	cfg := s.Config()
	kafka, err := ingest.NewClient(cfg.Kafka)
	s.Must(err)
	s.T.Cleanup(kafka.Close)
	return plan.Planner{Config: cfg, DB: s.DB, Kafka: kafka, Log: warn.New(s.Log)}
}

// Registry reads it.
func (s *Site) Registry() *registry.Registry {
	s.T.Helper()
	seen, err := registry.Read(s.T.Context(), s.DB)
	s.Must(err)
	return seen
}

// Must ends the test at an error.
func (s *Site) Must(err error) {
	s.T.Helper()
	if err != nil {
		s.T.Fatal(err)
	}
}

// Refused wants an error that has some words.
func (s *Site) Refused(err error, words ...string) {
	s.T.Helper()
	if err == nil {
		s.T.Fatalf("want an error with %q", words)
	}
	s.Contains(err.Error(), words...)
}

// Contains wants some words in a text.
func (s *Site) Contains(text string, words ...string) {
	s.T.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			s.T.Errorf("want %q in:\n%s", word, text)
		}
	}
}

// Exec runs a statement.
func (s *Site) Exec(sql string) {
	s.T.Helper()
	testrig.Exec(s.T, s.DSN, sql)
}

// Lose deletes rows behind the program's back.
func (s *Site) Lose(table, rows string) {
	s.T.Helper()
	s.Exec("ALTER TABLE " + table + " DELETE WHERE " + rows + " SETTINGS mutations_sync = 1")
}

// Ask returns a query's rows as fmt prints them.
func (s *Site) Ask(sql string) string {
	s.T.Helper()
	return fmt.Sprint(testrig.Query(s.T, s.DSN, sql))
}

// Expect holds what Ask returns against a text.
func (s *Site) Expect(sql, want string) {
	s.T.Helper()
	if got := s.Ask(sql); got != want {
		s.T.Errorf("%s\n got %s\nwant %s", sql, got, want)
	}
}

type logged struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (l *logged) Write(line []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(line)
}

// Logged returns what was logged since it was last called.
func (s *Site) Logged() string {
	s.logged.mu.Lock()
	defer s.logged.mu.Unlock()
	defer s.logged.text.Reset()
	return s.logged.text.String()
}
