package propose

import (
	"maps"
	"slices"
	"strings"

	"github.com/headcount/headcount/internal/format"
	"github.com/headcount/headcount/internal/metric/expression"
)

const computedPrefix = "computed."

// surveyComputed lets the guesses see the computed fields that the user or the example has.
func (g *guesser) surveyComputed() {
	all := maps.Clone(g.example.settings)
	if all == nil {
		all = map[string]any{}
	}
	for _, given := range g.out {
		all[given.key] = given.value
	}
	for _, key := range slices.Sorted(maps.Keys(all)) {
		name, isComputed := strings.CutPrefix(key, computedPrefix)
		if text, isText := all[key].(string); isComputed && isText {
			g.addComputed(name, text)
		}
	}
}

// addComputed makes a column of an expression's results. It knows only text, which is enough to guess by.
func (s *survey) addComputed(name, text string) {
	compiled, err := expression.Latest.Compile(text)
	if err != nil {
		return
	}
	c := &column{path: name, step: name, label: labelOf(name), values: map[*event]value{}}
	for _, e := range s.events {
		for i, operand := range compiled.Names {
			compiled.Values[i] = nil
			if v := s.read(e, []string{operand}); v.isID() {
				compiled.Values[i] = v.text
			}
		}
		result, _ := compiled.Value()
		if result, _ := result.(string); result != "" {
			c.values[e] = value{result, format.String}
		}
	}
	if len(c.values) > 0 {
		s.columns[name] = c
	}
}

// mentions reports whether some setting names a computed field, be it commented out.
func (s settings) mentions(computed string) bool {
	return slices.ContainsFunc(s, func(one setting) bool { return slices.Contains(listOf(one.value), computed) })
}

// reads is mentions for the settings that are in force. A computed field that nothing reads would get a warning.
func (s settings) reads(computed string) bool {
	return settings(where(s, func(one setting) bool { return !one.off })).mentions(computed)
}
