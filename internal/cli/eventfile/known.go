package eventfile

import (
	"maps"
	"slices"
	"strings"

	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/internal/kinds"
	"github.com/headcount/headcount/internal/spelling"
)

// column says where its cells go in an event. Field is empty if no setting names it.
type column struct {
	field   string
	path    []string
	isKey   bool // of some metric, so it may have several values
	isText  bool // of a list's items, which is kept as it is
	isWhole bool // it holds ids or whole amounts
}

func (c column) dotted() string { return strings.Join(c.path, ".") }

// columns are those that the settings read.
type columns map[string]column

// find prefers a path as it is spelled, as the settings may have both userId and user_id.
func (known columns) find(header string) column {
	if c, isPath := known[strings.ToLower(strings.TrimSpace(header))]; isPath {
		return c
	}
	return known[fold(header)]
}

func fold(header string) string {
	return string(spelling.Fold(nil, []byte(strings.TrimPrefix(header, "\uFEFF"))))
}

// ownRules are the fields whose cells are cleaned in a way of their own. One of them names a column that several fields share.
var ownRules = []string{"ts", "page"}

// knownColumns lets a header give a field's name, or any of its paths.
func knownColumns(cfg *config.Config) columns {
	keys, texts := map[string]bool{}, map[string]bool{"text": true}
	whole := map[string]bool{"user": true, "target": true, "id": true, "count": true}
	for _, m := range cfg.Metrics {
		keys[m.Key.Name], texts[m.Text.Name] = true, true
		if m.Scale == 0 && !kinds.Named(m.Kind).Measured {
			whole[m.Amount.Name] = true
		}
	}
	fields, byPath := pathsByField(cfg), columns{}
	sorted := slices.Sorted(maps.Keys(fields))
	for _, name := range sorted {
		for _, path := range fields[name] {
			c := byPath[asHeader(path)]
			if !slices.Contains(ownRules, c.field) {
				c.field, c.path = name, spelling.Path(path)
			}
			c.isKey = c.isKey || keys[name]
			c.isText = c.isText || texts[name]
			c.isWhole = c.isWhole || whole[name] || slices.Contains(cfg.Erasable.Users, path)
			byPath[asHeader(path)] = c
		}
	}
	known := columns{}
	for _, name := range sorted {
		if paths := fields[name]; len(paths) > 0 {
			known[fold(name)] = byPath[asHeader(paths[0])]
		}
	}
	for _, path := range slices.Sorted(maps.Keys(byPath)) {
		known[fold(path)] = byPath[path]
	}
	maps.Copy(known, byPath)
	return known
}

func asHeader(path string) string { return strings.ToLower(strings.Join(spelling.Path(path), ".")) }

// pathsByField has only the paths that a file can give.
func pathsByField(cfg *config.Config) map[string][]string {
	fields, computed := maps.Clone(cfg.Fields), map[string]bool{}
	for _, m := range cfg.Metrics {
		all := append(m.Fields(), m.Checked...)
		for _, rule := range m.Ignore {
			all = append(all, rule.Field)
		}
		for ; len(all) > 0; all = all[1:] {
			if own := all[0]; own.Name != "" {
				fields[own.Name] = slices.Concat(own.Paths, fields[own.Name])
			}
			for path, expression := range all[0].Computed {
				computed[path] = !slices.Contains(expression.Fields[path].Paths, path) // unless it is made from the field of its name
				all = slices.AppendSeq(all, maps.Values(expression.Fields))
			}
		}
	}
	for name, paths := range fields {
		fields[name] = slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
			return !spelling.InValue(path) || computed[path] || path == config.NoPath(name)
		})
	}
	return fields
}
