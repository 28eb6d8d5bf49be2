package config

import (
	"slices"
	"strings"

	"github.com/headcount/headcount/internal/format/schema"
)

// Metric is a metric with every alias resolved. Its JSON is the definition stored beside its rows,
// so it holds all that decides a figure, and a field added later must be omitted when unset.
type Metric struct {
	Name        string   `json:"-"`
	Kind        string   `json:"kind"`
	Types       []string `json:"types"`
	RemoveTypes []string `json:"remove_types,omitempty"`

	Type   Field `json:"fields.type"`
	Time   Field `json:"fields.ts"`
	Site   Field `json:"fields.site"`
	Key    Field `json:"key,omitzero"`
	Member Field `json:"member,omitzero"`
	Amount Field `json:"amount,omitzero"`
	Author Field `json:"author,omitzero"`
	Text   Field `json:"text,omitzero"`
	// Checked fields feed no figure, but a malformed one rejects the event.
	Checked []Field `json:"optional,omitempty"`

	// Where is nil if the metric takes every event of its types.
	Where *Expression `json:"where,omitempty"`
	// Scale is how many digits of an amount may follow the point.
	Scale int `json:"scale,omitempty"`
	// By is in order of name, and Every in minutes.
	By    []Dimension `json:"by,omitempty"`
	Every int         `json:"every_minutes,omitempty"`

	// Ignore is not stored, as lists of bots change and their past visits may stay counted.
	Ignore []Filter `json:"-"`

	// Format is nil for JSON, and where SchemaRegistry says that records name their own schemas.
	Format         *schema.Text `json:"format,omitempty"`
	SchemaRegistry bool         `json:"schema_registry,omitempty"`
	EventsAt       string       `json:"events_at,omitempty"`
	// Missing has, in lower case, the values that stand for none.
	Missing []string `json:"missing,omitempty"`
	Dedupe  *Dedupe  `json:"dedupe,omitempty"`
	// Reader is set only in a metric that was read from a stored definition.
	Reader ReaderVersion `json:"-"`

	Timezone   string `json:"timezone"`
	TSTimezone string `json:"ts_timezone,omitempty"`
	DateOrder  string `json:"date_order,omitempty"`

	TSUnit            string `json:"ts_unit,omitempty"`
	TSToleranceMillis int64  `json:"ts_tolerance_ms,omitempty"`

	SiteTimezones map[string]string `json:"site_timezones,omitempty"`
	DayStarts     string            `json:"day_starts,omitempty"`

	WindowKeys   int `json:"limits.window_keys,omitempty"`
	WindowCells  int `json:"limits.window_cells,omitempty"`
	Combinations int `json:"limits.combinations,omitempty"`

	Precision   int      `json:"hll.precision,omitempty"`
	AuditSample float64  `json:"audit.sample,omitempty"`
	AuditKeys   []string `json:"audit.pages,omitempty"`
	// AuditIDs is HashedIDs or NoIDs, or empty if the audit keeps ids as they are.
	AuditIDs string `json:"audit.ids,omitempty"`
}

// The values of Metric.AuditIDs.
const (
	HashedIDs = "hashed"
	NoIDs     = "none"
)

func knownIDs(ids string) bool {
	return slices.Contains([]string{"plain", HashedIDs, NoIDs}, strings.ToLower(ids))
}

// Field is a value of an event: the first of Paths that is present. With no Paths, it is unused.
type Field struct {
	Name     string    `json:"-"`
	Paths    []string  `json:"paths"`
	Optional bool      `json:"optional,omitempty"`
	URL      *URLRules `json:"urls,omitempty"` // nil unless it is an address to normalise
	// Computed has the expression of each path that is not in the record, but is the name of a computed field.
	Computed map[string]Expression `json:"computed,omitempty"`
}
