package config

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/headcount/headcount/internal/metric"
	"github.com/headcount/headcount/internal/metric/expression"
	"github.com/headcount/headcount/internal/spelling"
)

// maxComputedDepth bounds how computed fields build on each other, as a definition spells each out wherever it is used.
const maxComputedDepth = 8

// resolveWhere returns nil if there is no condition.
func (d *document) resolveWhere(text string, usedFields map[string]bool) (*metric.Expression, error) {
	text = strings.TrimSpace(text)
	if text == "" {
		return nil, nil
	}
	condition, err := expression.Latest.Condition(text)
	if err != nil {
		return nil, err
	}
	return &metric.Expression{Text: text, Fields: d.operands(condition.Names, usedFields, nil)}, nil
}

// operands takes the names of the computed fields that are being resolved, the innermost last.
func (d *document) operands(names []string, usedFields map[string]bool, within []string) map[string]metric.Field {
	fields := map[string]metric.Field{}
	for _, name := range names {
		f := metric.Field{Name: name, Paths: d.pathsOf(name, usedFields, within), URL: d.URLs.rulesFor(name)}
		if first := spelling.Path(name)[0]; first != name && strings.HasPrefix(name, first) { // it may lead on from a named field
			f.Paths = nil
			for _, path := range expand(d.Fields, first, usedFields) {
				f.Paths = append(f.Paths, path+name[len(first):])
			}
		}
		// A field that is made from the computed one cannot go into it, so there the name is the record's own.
		isInnermost := func(path string) bool { return strings.EqualFold(path, within[len(within)-1]) }
		if len(within) > 0 && slices.ContainsFunc(f.Paths, isInnermost) {
			fields[name] = metric.Field{Name: name, Paths: []string{name}, URL: f.URL}
			continue
		}
		fields[name] = d.withComputed(f, usedFields, within)
	}
	return fields
}

// pathsOf returns what a name stands for. A computed field hides a field of its name from all but its own expression,
// unless it is one of that field's paths.
func (d *document) pathsOf(name string, usedFields map[string]bool, within []string) []string {
	paths, key := expand(d.Fields, name, usedFields), strings.ToLower(name)
	isPath := slices.ContainsFunc(paths, func(path string) bool { return strings.EqualFold(path, name) })
	if d.compiled[key] == nil || isPath || slices.Contains(within, key) {
		return paths
	}
	return []string{key}
}

// withComputed adds the expression of each path that names a computed field. Its mistakes go to d.miscomputed.
func (d *document) withComputed(f metric.Field, usedFields map[string]bool, within []string) metric.Field {
	for _, path := range f.Paths {
		name := strings.ToLower(path) // viper folds keys
		compiled := d.compiled[name]
		switch {
		case compiled == nil:
			continue
		case slices.Contains(within, name):
			d.miscomputed[name] = fmt.Errorf("it is made from itself, by way of %s", within[len(within)-1])
			continue
		case len(within) == maxComputedDepth:
			d.miscomputed[within[0]] = fmt.Errorf("it builds on computed fields over %d deep", maxComputedDepth)
			continue
		}
		if f.Computed == nil {
			f.Computed = map[string]metric.Expression{}
		}
		usedFields["computed."+name] = true
		operands := d.operands(compiled.Names, usedFields, append(within, name))
		f.Computed[path] = metric.Expression{Text: strings.TrimSpace(d.Computed[name]), Fields: operands}
	}
	return f
}

func (d *document) compileComputed() {
	d.compiled, d.miscomputed = map[string]*expression.Expression{}, map[string]error{}
	for name, text := range d.Computed {
		d.compiled[name], d.miscomputed[name] = expression.Latest.Compile(text)
	}
}

// checkComputed follows the resolving of every field.
func (d *document) checkComputed(p *problems, usedFields map[string]bool) {
	for _, name := range slices.Sorted(maps.Keys(d.Computed)) {
		p.unless(d.miscomputed[name] == nil, "computed.%s: %v", name, d.miscomputed[name])
		if !usedFields["computed."+name] {
			d.Warnings = append(d.Warnings, fmt.Sprintf("computed.%s: nothing reads it; name it in a metric, or under fields", name))
			d.withComputed(metric.Field{Paths: []string{name}}, usedFields, nil) // the fields that it reads are not misspelt
		}
	}
}
