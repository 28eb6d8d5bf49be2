// Package metric has the types that every part shares: a metric's definition, the event that it counts, and the stream that it reads.
//
// A definition has two halves. Its Input says how the topics' records are read, and is the same for all the metrics of one
// set of settings. The rest says what the metric counts. Both are stored with each revision, as both decide its figures.
package metric

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/headcount/headcount/internal/calendar"
)

// Definition is a metric with every alias resolved. It is stored beside its rows,
// so it holds all that decides a figure, and a field added later must be omitted when unset.
type Definition struct {
	Name        string   `json:"-"`
	Kind        string   `json:"kind"`
	Types       []string `json:"types"`
	RemoveTypes []string `json:"remove_types,omitempty"`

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
	// DayZone has the time zone that decides an event's day. If an event lacks it, its site's does.
	DayZone Field `json:"day_zone,omitzero"`

	Input

	WindowKeys   int `json:"limits.window_keys,omitempty"`
	WindowCells  int `json:"limits.window_cells,omitempty"`
	Combinations int `json:"limits.combinations,omitempty"`

	Precision int       `json:"hll.precision,omitempty"`
	Estimator Estimator `json:"hll.estimator,omitempty"`

	AuditSample float64  `json:"audit.sample,omitempty"`
	AuditKeys   []string `json:"audit.pages,omitempty"`
	// AuditIDs is HashedIDs or NoIDs, or empty if the audit keeps ids as they are.
	AuditIDs string `json:"audit.ids,omitempty"`
}

// AnyType, among a metric's types, stands for all that it does not name. That is so from the third reader on.
const AnyType = "*"

// Rule says when the metric's days begin.
func (m *Definition) Rule() calendar.Rule {
	return calendar.Rule{Timezone: m.Timezone, Sites: m.SiteTimezones, Starts: m.DayStarts, Own: len(m.DayZone.Paths) > 0}
}

// The values of Definition.AuditIDs.
const (
	HashedIDs = "hashed"
	NoIDs     = "none"
)

// Dimension is a field by which a metric's figures can be broken down.
type Dimension struct {
	Name  string `json:"name"` // in lower case
	Field Field  `json:"field"`
}

// HasCells reports whether the metric's days are divided by dimensions or periods.
func (m *Definition) HasCells() bool { return len(m.By) > 0 || m.Every > 0 }

// HashesIDs reports whether the audit keeps keyed hashes in place of ids.
func (m *Definition) HashesIDs() bool { return m.AuditIDs == HashedIDs }

// Stream is one revision's reading of one partition of one source.
type Stream struct {
	Metric, Source uint64 // the ids of the revision, and of the source
	Partition      int32
}

// stored is a definition as the registry has it. An id covers these bytes, so their order must stay.
// The first fields hide those of the Definition, only to come before its others.
type stored struct {
	Kind        string   `json:"kind"`
	Types       []string `json:"types"`
	RemoveTypes []string `json:"remove_types,omitempty"`
	Type        Field    `json:"fields.type"`
	Time        Field    `json:"fields.ts"`
	Site        Field    `json:"fields.site"`
	*Definition
	// Reader is left out for the first version.
	Reader ReaderVersion `json:"reader,omitempty"`
	// Estimator is left out for Redis's, which was the first.
	Estimator Estimator `json:"hll.estimator,omitempty"`
}

// Stored returns the text that the registry has for the definition.
func (m *Definition) Stored() string {
	s := stored{m.Kind, m.Types, m.RemoveTypes, m.Type, m.Time, m.Site, m, m.Reader.OrLatest(), ""}
	if m.Reader == Reader1 {
		s.Reader = 0
	}
	if m.hasSketches() && m.Estimator != Redis {
		s.Estimator = Likelihood
	}
	return JSON(s)
}

func (m *Definition) hasSketches() bool { return m.Precision > 0 }

// Inherit takes from a stored definition what the settings leave open, so that the two can be compared.
func (m *Definition) Inherit(stored *Definition) {
	m.Reader = stored.Reader
	m.Estimator = cmp.Or(m.Estimator, stored.Estimator)
}

// ErrNoZones says that a definition names a Zones that is not stored.
var ErrNoZones = errors.New("the registry has lost its site_timezones")

// Parse reads what Stored returned. Beside an error, what could not be read stays unset, and so differs from any settings.
func Parse(text string, zones StoredZones) (Definition, error) {
	var m Definition
	var more struct {
		Reader ReaderVersion
		Zones  any `json:"site_timezones"`
	}
	err := cmp.Or(json.Unmarshal([]byte(text), &m), json.Unmarshal([]byte(text), &more))
	if name, named := more.Zones.(string); named {
		if m.SiteTimezones = zones.named(name); m.SiteTimezones == nil {
			err = cmp.Or(err, ErrNoZones)
		}
	}
	m.Reader = cmp.Or(more.Reader, Reader1)
	if m.hasSketches() {
		m.Estimator = cmp.Or(m.Estimator, Redis)
	}
	if err == nil && m.Reader > LatestReader {
		err = fmt.Errorf("it has version %d of the reader, which came with a later release; run that release", m.Reader)
	}
	return m, err
}

// JSON is for the parts of a definition, and for the other bodies that the registry holds. None of those can fail.
func JSON(value any) string {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err) // they hold only text and checked numbers
	}
	return string(text)
}
