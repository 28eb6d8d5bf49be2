package query

import (
	"fmt"
	"slices"
	"strings"

	"github.com/headcount/headcount/internal/calendar"
	"github.com/headcount/headcount/internal/registry"
	"github.com/headcount/headcount/internal/spelling"
	"github.com/headcount/headcount/sinks"
)

// spellings is how the asked metric spells its names. The zero value takes each name as it is, as the first two readers did.
type spellings struct {
	tidies bool
	// before ends the days of the revisions that have names as they were sent. It is 0 if none has any, or none tidies.
	before calendar.Day
	// search is costly, as no index finds a name by its tidy spelling.
	search untidy
}

// untidy is the sorts of names that the days of respelled revisions are searched for, in order and with spaces between them.
type untidy string

func (u untidy) sorts() []string { return strings.Fields(string(u)) }

func (u untidy) has(sort registry.Names) bool { return slices.Contains(u.sorts(), string(sort)) }

func (u untidy) with(sorts ...string) untidy {
	all := slices.Concat(u.sorts(), sorts)
	slices.Sort(all)
	return untidy(strings.Join(slices.Compact(all), " "))
}

// settleSpellings puts the names that were given into the metric's spelling. It sets the value spellings, for the user.
func (a *asked) settleSpellings() {
	s := &a.spellings
	shown := a.revisions()
	if a.question.Optional && a.metric() == a.question.Metric { // see uv; either metric may have been updated alone
		shown = append(shown, a.stored.revisionsOf("views")...)
	}
	s.tidies = slices.ContainsFunc(shown, revision.tidies)
	for _, r := range shown {
		if s.tidies && !r.tidies() && r.From < r.Until {
			s.before = max(s.before, calendar.Day(min(r.Until, uint32(calendar.Last))))
			s.search = s.search.with(r.Untidy...)
		}
	}
	typedUser, _ := a.values["user"].(string)
	for _, p := range a.question.AllParams() {
		if p.names == "" {
			continue
		}
		switch given := a.values[p.Name].(type) {
		case string:
			a.values[p.Name] = s.of(p.names, given)
		case []string:
			a.values[p.Name] = s.ofEach(p.names, given)
		}
	}
	a.values["spellings"] = a.values["user"]
	if s.before > 0 && typedUser != "" {
		a.values["spellings"] = spelling.Likely(typedUser)
	}
}

// of returns a name as the metric spells it. One that was given otherwise may have come with a late event, of which no update knew.
func (s *spellings) of(sort registry.Names, given string) string {
	if !s.tidies {
		return given
	}
	tidy := spelling.Respell(given)
	if s.before == 0 || tidy == given {
		return tidy
	}
	if isLookedFor := sort == registry.IDs && slices.Contains(spelling.Likely(tidy), given); !isLookedFor {
		s.search = s.search.with(string(sort))
	}
	return tidy
}

func (s *spellings) ofEach(sort registry.Names, given []string) (all []string) {
	for _, name := range given {
		all = append(all, s.of(sort, name))
	}
	return all
}

// passes is SQL that is true of a day's row if a column of names passes a test, in either spelling.
func (s *spellings) passes(sort registry.Names, column, test string) string {
	if !s.search.has(sort) {
		return column + " " + test
	}
	return fmt.Sprintf("(%s %s OR day < '%v' AND %s %[2]s)", column, test, s.before, sinks.Respelled(column))
}

// inOne is SQL for a column of keys, in which those that differ only in their spelling are equal.
func (s *spellings) inOne(column string) string {
	if !s.search.has(registry.Keys) {
		return column
	}
	return sinks.Respelled(column)
}
