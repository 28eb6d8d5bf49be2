package metric

import (
	"net/netip"
	"regexp"

	"github.com/headcount/headcount/internal/format/schema"
)

// Input says how records are read: their format, which to pass over, and how an event's type, day and site are found.
type Input struct {
	Type Field `json:"fields.type"`
	Time Field `json:"fields.ts"`
	Site Field `json:"fields.site"`
	// Ignore is not stored, as lists of bots change and their past visits may stay counted.
	Ignore []Filter `json:"-"`

	// Format is nil for JSON, and where SchemaRegistry says that records name their own schemas.
	Format         *schema.Text `json:"format,omitempty"`
	SchemaRegistry bool         `json:"schema_registry,omitempty"`
	EventsAt       string       `json:"events_at,omitempty"`
	// Missing has, in lower case, the values that stand for none.
	Missing []string `json:"missing,omitempty"`
	Dedupe  *Dedupe  `json:"dedupe,omitempty"`
	// Reader is set only in a definition that was stored.
	Reader ReaderVersion `json:"-"`

	Timezone   string `json:"timezone"`
	TSTimezone string `json:"ts_timezone,omitempty"`
	DateOrder  string `json:"date_order,omitempty"`

	TSUnit            string `json:"ts_unit,omitempty"`
	TSToleranceMillis int64  `json:"ts_tolerance_ms,omitempty"`

	SiteTimezones Zones  `json:"site_timezones,omitempty"`
	DayStarts     string `json:"day_starts,omitempty"`
}

// Dedupe says which events are repeats.
type Dedupe struct {
	ID           Field `json:"id"`
	WindowMillis int64 `json:"window_ms"`
	// MaxIDs is for each partition. At 0, the number that was chosen for the source applies.
	MaxIDs int `json:"max_ids,omitempty"`
}

// Filter chooses records to ignore: those whose field, in lower case, passes any of the tests.
type Filter struct {
	Field                            Field
	Equals, Contains, Prefix, Suffix []string
	Matches                          *regexp.Regexp // may be nil
	Networks                         []netip.Prefix `json:",omitempty"`
	// Except spares a field that contains any of these.
	Except []string `json:",omitempty"`
}
