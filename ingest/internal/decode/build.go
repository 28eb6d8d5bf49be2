package decode

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"slices"

	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/ingest/internal/times"
	"github.com/headcount/headcount/internal/base/calendar"
	"github.com/headcount/headcount/internal/base/kind"
)

// builder lets metrics share whatever they define alike. Its maps are by those settings.
type builder struct {
	*Decoder
	knownDialects   map[string]*dialect
	knownClocks     map[string]*clock
	knownRules      map[string]*rules
	knownConditions map[string]*condition
	knownGrids      map[string]*grid
}

func settingsKey(settings ...any) string {
	text, _ := json.Marshal(settings) // they hold only text
	return string(text)
}

// New takes one or more metrics of one format. Days, unless nil, has for each the days whose events it reads.
func New(metrics []config.Metric, days []calendar.Span) (*Decoder, error) {
	if len(metrics) == 0 {
		return nil, errors.New("no metric to decode for")
	}
	if days == nil {
		days = slices.Repeat([]calendar.Span{calendar.Always}, len(metrics))
	}
	format, err := newFormat(metrics[0].Format)
	if err != nil {
		return nil, err
	}
	d := &Decoder{format: format, metrics: make([]metric, len(metrics)), readings: make([]Reading, 0, len(metrics))}
	b := builder{d, map[string]*dialect{}, map[string]*clock{}, map[string]*rules{}, map[string]*condition{}, map[string]*grid{}}
	latestFirst := make([]int, len(metrics))
	for i := range latestFirst {
		latestFirst[i] = i
	}
	slices.SortStableFunc(latestFirst, func(i, j int) int { return cmp.Compare(days[j].To, days[i].To) })
	for _, i := range latestFirst {
		if err := b.add(i, metrics[i], days[i]); err != nil {
			return nil, err
		}
	}
	d.oneClock = len(b.knownClocks) == 1
	d.bind()
	return d, nil
}

func (b builder) add(index int, def config.Metric, days calendar.Span) error {
	t, err := b.dialectOf(def)
	if err != nil {
		return err
	}
	t.metrics, t.lastDay = append(t.metrics, index), max(t.lastDay, days.To)
	for i, name := range slices.Concat(def.Types, def.RemoveTypes) {
		t.routes[name] = append(t.routes[name], route{metric: index, remove: i >= len(def.Types)})
	}
	m := &b.metrics[index]
	m.name, m.days, m.rules = def.Name, days, b.rulesOf(def)
	if m.where, err = b.conditionOf(def); err != nil {
		return err
	}
	m.grid = b.gridOf(def, t.clock)
	m.scale, m.measured = def.Scale, kind.Named(def.Kind).Measured
	b.want(&m.key, def.Key)
	b.want(&m.member, def.Member)
	b.want(&m.amount, def.Amount)
	b.want(&m.author, def.Author)
	b.want(&m.text, def.Text)
	m.text.limit = maxRecordBytes
	m.checked = make([]field, len(def.Checked))
	for i, f := range def.Checked {
		b.want(&m.checked[i], f)
	}
	return nil
}

func (b builder) dialectOf(def config.Metric) (*dialect, error) {
	var zonedSite config.Field
	if len(def.SiteTimezones) > 0 {
		zonedSite = def.Site
	}
	clockKey := settingsKey(def.Time, def.Timezone, def.TSTimezone, def.DateOrder, def.DayStarts, def.SiteTimezones, zonedSite)
	if b.knownClocks[clockKey] == nil {
		c, err := newClock(def)
		if err != nil {
			return nil, err
		}
		b.want(&c.ts, def.Time)
		b.want(&c.site, zonedSite)
		b.knownClocks[clockKey] = c
	}
	key := settingsKey(def.Type, def.Site, clockKey)
	if b.knownDialects[key] == nil {
		t := &dialect{clock: b.knownClocks[clockKey], routes: map[string][]route{}}
		b.want(&t.eventType, def.Type)
		b.want(&t.site, def.Site)
		b.knownDialects[key], b.dialects = t, append(b.dialects, t)
	}
	return b.knownDialects[key], nil
}

func newClock(def config.Metric) (*clock, error) {
	starts, err := calendar.ParseStart(def.DayStarts)
	if err != nil {
		return nil, err
	}
	byZone := map[string]*times.Parser{}
	for _, zone := range slices.AppendSeq([]string{def.Timezone}, maps.Values(def.SiteTimezones)) {
		if byZone[zone], err = times.New(zone, def.TSTimezone, def.DateOrder); err != nil {
			return nil, err
		}
		byZone[zone].StartDaysAt(starts)
	}
	c := &clock{usual: byZone[def.Timezone], times: byZone[def.Timezone]}
	if len(def.SiteTimezones) > 0 {
		c.ofSites = map[string]*times.Parser{}
	}
	for site, zone := range def.SiteTimezones {
		c.ofSites[site] = byZone[zone]
	}
	return c, nil
}

func (b builder) rulesOf(def config.Metric) *rules {
	key := settingsKey(def.Ignore)
	if b.knownRules[key] == nil && len(def.Ignore) > 0 {
		r := &rules{filters: make([]filter, len(def.Ignore))}
		for i, f := range def.Ignore {
			r.filters[i].Filter = f
			b.want(&r.filters[i].field, f.Field)
		}
		b.knownRules[key] = r
	}
	return b.knownRules[key]
}
