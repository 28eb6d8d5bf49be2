package propose

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

var (
	// nameInExpression matches a path that an expression can have as it stands.
	nameInExpression = regexp.MustCompile(`^[A-Za-z_]\w*(\.[A-Za-z_]\w*)*$`)
	notInName        = regexp.MustCompile(`\W`)
)

// addPairs takes an array such as OpenTelemetry's attributes: [{"key": "url.path", "value": {"stringValue": "/a"}}].
// No path leads into that, so each key is a computed field.
func (s *survey) addPairs(e *event, array *column, pairs []object) {
	if len(pairs) > mostNames || !nameInExpression.MatchString(array.path) {
		return
	}
	for _, pair := range pairs {
		key, _ := pair["key"].(string)
		step, ok := stepFor(key)
		way, content := unboxed(pair["value"])
		if !ok || isNothing(content) {
			continue
		}
		path := array.path + "." + step
		c := s.columnFor(strings.ToLower(notInName.ReplaceAllString(path, "_")), array, step)
		if c == nil || c.sought == "" && len(c.values) > 0 { // a field of the events has that name
			continue
		}
		sought := fmt.Sprintf("find(%s, .key == %q)", array.path, key)
		if c.sought == "" {
			c.sought, c.label = sought, labelOf(path)
		}
		if c.sought == sought {
			c.ways = joined(c.ways, []string{way})
			s.set(c, e, content)
		}
	}
}

// unboxed returns a pair's content, and the steps of an expression that lead to it. A box has a member for each sort of value.
func unboxed(v any) (way string, content any) {
	box, isBoxed := v.(object)
	if !isBoxed {
		return "?.value", v
	}
	for _, name := range slices.Sorted(maps.Keys(box)) {
		if !isNothing(box[name]) && !notInName.MatchString(name) && nameInExpression.MatchString(name) {
			return "?.value?." + name, box[name]
		}
	}
	return "", nil
}

// addSought defines the computed fields that the proposal has taken from arrays of pairs.
func (g *guesser) addSought() {
	for _, name := range slices.Sorted(maps.Keys(g.columns)) {
		if c := g.columns[name]; c.sought != "" && g.out.mentions(name) {
			g.out.add(setting{key: computedPrefix + name, value: c.sought + strings.Join(c.ways, " ?? "+c.sought), off: !g.out.reads(name)})
		}
	}
}
