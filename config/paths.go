package config

import (
	"maps"
	"slices"

	"github.com/headcount/headcount/internal/format"
	"github.com/headcount/headcount/internal/spelling"
)

// ValuePaths lists the paths into a record's value on which the metric's figures depend, from the outside of the record.
func (m *Metric) ValuePaths() (paths []format.Path) {
	fields := []Field{m.Type, m.Time, m.Site, m.Key, m.Member, m.Amount, m.Author, m.Text}
	for _, dimension := range m.By {
		fields = append(fields, dimension.Field)
	}
	for _, rule := range m.Ignore {
		fields = append(fields, rule.Field)
	}
	if m.Where != nil {
		fields = append(fields, m.Where.operands()...)
	}
	if m.Dedupe != nil {
		fields = append(fields, m.Dedupe.ID)
	}
	for _, path := range pathsInValue(fields) {
		paths = append(paths, spelling.Path(path))
		if m.EventsAt != "" {
			paths = append(paths, slices.Concat(spelling.Path(m.EventsAt), spelling.Path(path)))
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
