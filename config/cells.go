package config

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/headcount/headcount/internal/calendar"
	"github.com/headcount/headcount/internal/metric"
	"github.com/headcount/headcount/internal/metric/cell"
)

const maxDimensions = 8

var (
	periods      = []time.Duration{time.Minute, 5 * time.Minute, 15 * time.Minute, 30 * time.Minute, time.Hour}
	quantileName = regexp.MustCompile(`^p[0-9][0-9.]*$`)
)

// resolveCells sorts the dimensions, as their order decides no figure.
func (d *document) resolveCells(m *Metric, s metricSpec, usedFields map[string]bool) {
	for _, name := range s.By {
		f := d.field(name, usedFields)
		f.Optional = true
		m.By = append(m.By, metric.Dimension{Name: strings.ToLower(name), Field: f})
	}
	slices.SortFunc(m.By, func(a, b metric.Dimension) int { return cmp.Compare(a.Name, b.Name) })
	m.Every = int(s.period() / time.Minute)
	if len(m.By) > 0 {
		m.Combinations = d.Limits.Combinations
	}
	if m.HasCells() && m.WindowKeys > 0 {
		m.WindowCells = d.Limits.WindowCells
	}
}

// period is 0 unless every is a duration.
func (s metricSpec) period() time.Duration {
	period, _ := calendar.ParseLength(fmt.Sprint(s.Every))
	return period
}

func (s metricSpec) checkCells(p *problems, at string) {
	p.unless(s.Every == nil || slices.Contains(periods, s.period()),
		"%s.every: want 1m, 5m, 15m, 30m or 1h, got %v", at, s.Every)
	p.unless(len(s.By) <= maxDimensions, "%s.by: want up to %d dimensions, got %d", at, maxDimensions, len(s.By))
	seen := map[string]bool{}
	for _, name := range s.By {
		folded := strings.ToLower(name)
		remedy := fmt.Sprintf("give the path %q another name under fields", name)
		p.unless(name != "", "%s.by: a name is empty", at)
		p.unless(!seen[folded], "%s.by: %q is there twice", at, name)
		p.unless(!slices.Contains(cell.Words, folded) && !quantileName.MatchString(folded),
			"%s.by: a breakdown has its own meaning for that word; %s", at, remedy)
		p.unless(!strings.ContainsAny(name, "=,"), "%s.by: a name has no = and no comma; %s", at, remedy)
		seen[folded] = true
	}
}
