// Package config turns flags, the environment and a file into checked settings.
package config

import (
	"fmt"
	"log/slog"
	"time"

	"github.com/headcount/headcount/internal/calendar"
	"github.com/headcount/headcount/internal/metric"
)

// Metric is a metric's settings, with every alias resolved.
type Metric = metric.Definition

// Config holds every setting. Get one from Load.
type Config struct {
	Kafka      Kafka
	ClickHouse ClickHouse
	Redis      Redis
	Timezone   string
	TSTimezone string `mapstructure:"ts_timezone"`
	DateOrder  string `mapstructure:"date_order"`
	Flush      struct{ Interval time.Duration }
	Memory     struct{ Limit Bytes }
	Startup    struct{ Timeout time.Duration }
	Limits     struct {
		WindowKeys   int `mapstructure:"window_keys"`
		WindowCells  int `mapstructure:"window_cells"`
		Combinations int
	}
	Rollup struct {
		Schedule string
		Top      int
	}
	Retention struct{ Days int }
	Calendar  struct{ Workdays, Holidays []string }
	HTTP      HTTP
	Log       struct {
		Level  slog.Level
		Format string
	}

	DeadLetters  struct{ Days int } `mapstructure:"dead_letters"`
	IDSecret     Secret             `mapstructure:"id_secret"`
	IDSecretFile string             `mapstructure:"id_secret_file"`

	SchemaRegistry SchemaRegistry `mapstructure:"schema_registry"`
	Format         Format

	// Fields gives the paths of each named field, in order of preference.
	Fields map[string][]string

	// Location is Timezone, loaded.
	Location *time.Location `mapstructure:"-"`
	// Days is Timezone with the settings site_timezones and day_starts.
	Days calendar.Rule `mapstructure:"-"`
	// Input says how records are read. Every metric has the same.
	Input metric.Input `mapstructure:"-"`
	// Metrics are the enabled metrics, by name.
	Metrics []Metric `mapstructure:"-"`
	// RetentionDays has the metrics with a retention of their own, enabled or not, by name.
	RetentionDays map[string]int `mapstructure:"-"`
	// Erasable has the fields of erase.fields and erase.spare, and what else an erasure needs to know of a record.
	Erasable Erasable `mapstructure:"-"`
	// Warnings name what Load noticed and did not refuse.
	Warnings []string `mapstructure:"-"`

	given     map[string]bool
	effective map[string]any
}

// Effective returns the settings as a file would have them, with secrets hidden.
func (c *Config) Effective() map[string]any { return c.effective }

// Given reports whether a key was set anywhere, even if to its default.
func (c *Config) Given(key string) bool { return c.given[key] }

// ClickHouse says where the figures go.
type ClickHouse struct {
	DSN          Secret
	Password     Secret
	PasswordFile string `mapstructure:"password_file"`
	Migrate      bool
	Timeout      time.Duration
	DeleteDelay  time.Duration `mapstructure:"delete_delay"`
	Cluster      string
	Replicated   bool
	TLS          TLS
}

// Redis is the server that `headcount redis` reads or writes.
type Redis struct {
	URL          Secret
	Password     Secret
	PasswordFile string `mapstructure:"password_file"`
}

// Bytes is a size, written like 256MiB.
type Bytes int64

// Metric returns the enabled metric of a name.
func (c *Config) Metric(name string) (Metric, error) {
	for _, m := range c.Metrics {
		if m.Name == name {
			return m, nil
		}
	}
	return Metric{}, fmt.Errorf("the settings have no enabled metric %q; pass the worker's --config", name)
}

// Counts reports whether there is such a metric.
func (c *Config) Counts(name string) bool {
	_, err := c.Metric(name)
	return err == nil
}
