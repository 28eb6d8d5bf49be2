package metric

import (
	"maps"
	"slices"

	"github.com/headcount/headcount/internal/format"
	"github.com/headcount/headcount/internal/spelling"
)

// Field is a value of an event: the first of Paths that is present. With no Paths, it is unused.
type Field struct {
	Name     string    `json:"-"`
	Paths    []string  `json:"paths"`
	Optional bool      `json:"optional,omitempty"`
	URL      *URLRules `json:"urls,omitempty"` // nil unless it is an address to normalise
	// Computed has the expression of each path that is not in the record, but is the name of a computed field.
	Computed map[string]Expression `json:"computed,omitempty"`
}

// URLRules say which parts of an address tell pages apart. The path always does.
type URLRules struct {
	KeepHost     bool     `mapstructure:"keep_host" json:"keep_host,omitempty"`
	KeepQuery    []string `mapstructure:"keep_query" json:"keep_query,omitempty"` // names of parameters, or *
	KeepFragment bool     `mapstructure:"keep_fragment" json:"keep_fragment,omitempty"`
	KeepSlash    bool     `mapstructure:"keep_slash" json:"keep_slash,omitempty"`
}

// Expression is text in the language of expr-lang/expr, with the field that each of its names stands for.
type Expression struct {
	Text   string           `json:"text"`
	Fields map[string]Field `json:"fields,omitempty"`
}

// Fields lists those that feed the metric's figures, or decide whether an event does. Checked and Ignore are not among them.
func (m *Definition) Fields() []Field {
	fields := []Field{m.Type, m.Time, m.Site, m.Key, m.Member, m.Amount, m.Author, m.Text, m.DayZone}
	for _, dimension := range m.By {
		fields = append(fields, dimension.Field)
	}
	if m.Where != nil {
		fields = append(fields, m.Where.operands()...)
	}
	if m.Dedupe != nil {
		fields = append(fields, m.Dedupe.ID)
	}
	return fields
}

// ValuePaths lists the paths into a record's value on which the metric's figures depend, from the outside of the record.
func (m *Definition) ValuePaths() (paths []format.Path) {
	fields := m.Fields()
	for _, rule := range m.Ignore {
		fields = append(fields, rule.Field)
	}
	var eventsAt format.Path
	if m.EventsAt != "" {
		eventsAt = spelling.Path(m.EventsAt)
	}
	for _, written := range pathsInValue(fields) {
		for _, path := range m.Reader.Groupings(written) {
			for depth := range len(eventsAt) + 1 {
				if depth == 0 || depth == len(eventsAt) || !m.Reader.Before(Reader3) { // an earlier one has no levels between
					paths = append(paths, slices.Concat(eventsAt[:depth], spelling.Path(path)))
				}
			}
		}
	}
	return paths
}

func pathsInValue(fields []Field) (paths []string) {
	for _, f := range fields {
		for _, path := range f.Paths {
			if formula, computed := f.Computed[path]; computed {
				paths = append(paths, pathsInValue(formula.operands())...)
			} else if spelling.InValue(path) {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

func (e *Expression) operands() (fields []Field) {
	for _, name := range slices.Sorted(maps.Keys(e.Fields)) {
		fields = append(fields, e.Fields[name])
	}
	return fields
}

// Role is what a metric stores a field as. The file erase.sql of the package erasure has these numbers too.
type Role uint8

// The roles. A metric's dimensions have those from AsDimension on.
const (
	AsKey Role = iota
	AsMember
	AsItem // the id of a list's item that has an author
	AsAuthor
	AsDimension
)

// Named is a field that a metric stores by name. It has no paths if the metric's definition is gone.
type Named struct {
	Role  Role
	Paths []string
}

// Among reports whether a list of paths names the field.
func (f Named) Among(paths []string) bool {
	return len(f.Paths) > 0 && slices.Contains(paths, f.Paths[0])
}

// Named returns the field that the metric stores by name in a role, which must be below Roles.
func (m *Definition) Named(role Role) Named {
	var paths []string
	switch role {
	case AsKey:
		paths = m.Key.Paths
	case AsMember, AsItem:
		paths = m.Member.Paths
	case AsAuthor:
		paths = m.Author.Paths
	default:
		paths = m.By[role-AsDimension].Field.Paths
	}
	return Named{Role: role, Paths: paths}
}

// Roles returns how many the metric has.
func (m *Definition) Roles() Role { return AsDimension + Role(len(m.By)) }
