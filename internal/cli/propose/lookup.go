package propose

import (
	"slices"
	"strings"

	"github.com/headcount/headcount/internal/format"
	"github.com/headcount/headcount/internal/spelling"
)

// column returns nil for a path that no event has.
func (s *survey) column(path string) *column { return s.columns[strings.ToLower(path)] }

// read returns an event's value at the first path that has one, as a field does. Its kind is Absent if none has.
func (s *survey) read(e *event, paths []string) value {
	for _, path := range paths {
		if path == spelling.TopicPath {
			return value{e.topic, format.String}
		}
		if c := s.column(path); c != nil && c.values[e].isPresent() {
			return c.values[e]
		}
	}
	return value{}
}

// having returns those events that have a value at any of the paths.
func (s *survey) having(events []*event, paths ...string) []*event {
	return where(events, func(e *event) bool { return s.read(e, paths).isPresent() })
}

// cellsAt returns the values of a field.
func (s *survey) cellsAt(events []*event, paths []string) (cells []cell) {
	for _, e := range events {
		if v := s.read(e, paths); v.isPresent() {
			cells = append(cells, cell{e, v})
		}
	}
	return cells
}

// tally counts the events by their value of a field.
func (s *survey) tally(events []*event, paths []string) map[string]int {
	counts := map[string]int{}
	for _, c := range s.cellsAt(events, paths) {
		counts[c.text]++
	}
	return counts
}

func where[T any](all []T, test func(T) bool) (chosen []T) {
	for _, one := range all {
		if test(one) {
			chosen = append(chosen, one)
		}
	}
	return chosen
}

// joined lists the first paths, and then those of the second that are new.
func joined(first, second []string) []string {
	return slices.Concat(first, where(second, func(path string) bool { return !slices.Contains(first, path) }))
}

// nobodies are the ids that some producers give to whoever is not logged in, and others to a real user.
var nobodies = []string{"0", "-1"}

// chosenWords are what people have their programs write for no value. Unlike a program's own, they need the setting missing.
var chosenWords = []string{"unknown", "(not set)", "anonymous", "guest"}

func (v value) isChosenWord() bool {
	return slices.ContainsFunc(chosenWords, func(none string) bool { return strings.EqualFold(none, v.text) })
}

func (v value) isPlaceholder() bool {
	return v.text != "" && spelling.IsPlaceholder([]byte(v.text)) || v.isChosenWord()
}

func (v value) isPresent() bool { return v.kind != format.Absent && !v.isPlaceholder() }

// isID reports whether a metric could count by the value.
func (v value) isID() bool { return v.kind == format.String || v.kind == format.Integer }
