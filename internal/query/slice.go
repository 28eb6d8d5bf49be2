package query

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/headcount/headcount/internal/calendar"
	"github.com/headcount/headcount/internal/metric/cell"
	"github.com/headcount/headcount/internal/registry"
)

var (
	by     = Param{Name: "by", Default: List(nil), Help: "dimensions, key, day, week, month or time, with commas"}
	filter = Param{Name: "filter", Default: []string(nil), Help: "DIMENSION=VALUE or key=VALUE; repeat a name for any of its values"}
	last   = Param{Name: "last", Default: "", Help: "only the periods of the last 30m, say, instead of days; the metric needs every"}
)

// timeWords are the names in the parameter by that group by time.
var timeWords = []string{"day", "week", "month", "time"}

// slice is the part of a metric that a question is about, and how it is grouped. The file sinks/sql/cells.sql reads the same.
type slice struct {
	groups       []string
	filters      map[string][]string
	since, until time.Time // zero unless the last periods are asked for
}

func (s slice) named(name string) bool {
	return slices.Contains(s.groups, name) || s.filters[name] != nil
}

func (s slice) timed() bool { return s.named("time") || !s.since.IsZero() }

func (s slice) keyed() bool {
	if keys := s.filters["key"]; keys != nil {
		return slices.Max(keys) != ""
	}
	return s.named("key")
}

// among returns those of some dimensions that the slice names.
func (s slice) among(dimensions []string) []string {
	return slices.DeleteFunc(slices.Clone(dimensions), func(name string) bool { return !s.named(name) })
}

func trimmed(items []string) (all []string) {
	for _, item := range items {
		all = append(all, strings.TrimSpace(item))
	}
	return all
}

// settleSlice reads the parameters filter and last beside what the question adds, and sets the values of ofTheSlice.
func (a *asked) settleSlice(groups, keys []string) error {
	s := slice{filters: map[string][]string{}}
	for _, key := range keys {
		s.filter("key", key)
	}
	err := errors.Join(blame("by", a.readGroups(&s, groups)), blame("filter", a.readFilters(&s)), blame("last", a.readLast(&s)))
	if err != nil {
		return err
	}
	a.slice, a.spread["labels"] = s, s.groups
	a.values["groups"], a.values["conditions"] = s.groups, s.conditions()
	a.values["in_time"] = slices.ContainsFunc(timeWords, s.named)
	return nil
}

func (s slice) filter(name, text string) {
	if !slices.Contains(s.filters[name], text) {
		s.filters[name] = append(s.filters[name], text)
	}
}

// conditions is the views' parameter filter.
func (s slice) conditions() (all []string) {
	for name, texts := range s.filters {
		for _, text := range texts {
			all = append(all, name+"="+text)
		}
	}
	if !s.since.IsZero() {
		all = append(all, "since="+s.since.UTC().Format(time.RFC3339), "until="+s.until.UTC().Format(time.RFC3339))
	}
	return all
}

func (a *asked) readGroups(s *slice, groups []string) error {
	known := slices.Concat(a.dimensions(), []string{"key"}, timeWords)
	for _, typed := range trimmed(groups) {
		name := strings.ToLower(typed)
		switch {
		case !slices.Contains(known, name):
			return fmt.Errorf("--by: metric %q has no dimension %q; there are: %s", a.metric(), typed, strings.Join(known, ", "))
		case name == "time" && !slices.ContainsFunc(a.revisions(), func(r revision) bool { return r.Every > 0 }):
			return fmt.Errorf("--by time: metric %q has no periods; %s", a.metric(), addEvery)
		case !slices.Contains(s.groups, name):
			s.groups = append(s.groups, name)
		}
	}
	return nil
}

func (a *asked) readFilters(s *slice) error {
	known := append(a.dimensions(), "key")
	for _, typed := range value[[]string](a, "filter") {
		name, text, paired := strings.Cut(typed, "=")
		name = strings.ToLower(strings.TrimSpace(name))
		switch {
		case !paired || !slices.Contains(known, name):
			return fmt.Errorf("--filter: want NAME=VALUE, where metric %q has the names %s; got %q",
				a.metric(), strings.Join(known, ", "), typed)
		case name == "key" && text == "":
			return errors.New("--filter: name a key; events that have none are only in the totals")
		case strings.Contains(text, ",") && !a.NoHints:
			a.Log.Warn("a comma is part of the value; for several values, repeat --filter", "filter", typed)
		}
		sort := registry.Values
		if name == "key" {
			sort = registry.Keys
		}
		s.filter(name, a.spellings.of(sort, text))
	}
	return nil
}

const addEvery = "give it the setting every, and run `headcount metric update`"

// readLast takes each period that reaches into the last so long, by ClickHouse's clock.
func (a *asked) readLast(s *slice) error {
	if !a.given("last") {
		return nil
	}
	typed, every := value[string](a, "last"), time.Duration(a.newest().Every)*time.Minute
	length, err := calendar.ParseLength(typed)
	switch {
	case err != nil || length <= 0:
		return fmt.Errorf("--last: want minutes or hours, such as 30m or 24h; got %q", typed)
	case a.Days.Given():
		return errors.New("give either --last or days")
	case every == 0:
		return fmt.Errorf("--last: metric %q has no periods; %s", a.metric(), addEvery)
	case length%every != 0:
		return fmt.Errorf("--last: metric %q has periods of %d minutes, so want a multiple of that; got %s",
			a.metric(), a.newest().Every, typed)
	}
	s.since, s.until = a.stored.Now.Add(time.Second-length-every), a.stored.Now
	a.Days = calendar.Choice{From: a.stored.Rule.Day(a.stored.Now.Add(-length), a.site()).String()}
	return nil
}

// sliceReach follows from what a sealed day keeps; see each kind's cells.sql.
func (a *asked) sliceReach() Reach {
	s, kind := a.slice, a.newest().Kind
	oneDay := a.Days.Day != "" || a.Days.From != "" && a.Days.From == a.Days.To
	joinsRows := !oneDay && !s.named("day")
	for name, values := range s.filters {
		joinsRows = joinsRows || len(values) > 1 && !slices.Contains(s.groups, name)
	}
	uncounted := func(r revision) bool {
		named := len(s.among(r.dimensions()))
		return named > 2 && named < len(r.By)
	}
	switch {
	case s.timed():
		return KeptDays
	case kind == "hll" && !s.keyed():
		return MergedDays
	case kind == "hll" && (joinsRows || len(s.among(a.dimensions())) > 0):
		return KeptDays
	case kind == "bitmap" && (joinsRows || slices.ContainsFunc(a.revisions(), uncounted)):
		return KeptDays
	}
	return AnyDay
}

// warnOfSlice tells of the asked days whose events are not all under their own values.
func (a *asked) warnOfSlice(ctx context.Context) error {
	s := a.slice
	if s.keyed() && !slices.ContainsFunc(a.revisions(), func(r revision) bool { return len(r.Key.Paths) > 0 }) {
		a.Log.Warn("the metric has no key, so it has only totals")
	}
	named := s.among(a.dimensions())
	for _, r := range a.revisions() {
		lacking := slices.DeleteFunc(slices.Clone(named), func(name string) bool { return slices.Contains(r.dimensions(), name) })
		if s.timed() && r.Every == 0 {
			lacking = append(lacking, "time")
		}
		if len(lacking) > 0 && r.overlaps(calendar.Span{From: max(a.span.From, a.stored.From), To: a.span.To}) {
			a.Log.Warn("some days were counted without a dimension or periods, so they have '' for it, which a filter leaves out",
				"days", r.days(), "lacking", strings.Join(lacking, ","))
		}
	}
	if len(named) == 0 && !s.timed() {
		return nil
	}
	var overflows []struct {
		Setting, Dimension, First string
		Days                      uint64
	}
	err := a.db.scan(ctx, &overflows, `
		SELECT setting AS Setting, dimension AS Dimension, toString(min(day)) AS First, count() AS Days
		FROM overflows(metric = @metric) WHERE day BETWEEN @from AND @to GROUP BY setting, dimension ORDER BY First`,
		a.scope().values())
	for _, o := range overflows {
		if o.Setting == cell.Combinations.String() && len(named) > 0 || o.Setting == cell.KeyCells.String() && s.keyed() {
			a.Log.Warn("some days had too many cells, so the rest of their events are under "+cell.Other+", and other rows may be too low",
				"limit", o.Setting, "dimension", o.Dimension, "days", o.Days, "first", o.First)
		}
	}
	return err
}
