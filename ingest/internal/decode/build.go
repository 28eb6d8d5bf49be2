package decode

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/headcount/headcount/ingest/internal/times"
	"github.com/headcount/headcount/internal/calendar"
	"github.com/headcount/headcount/internal/format"
	"github.com/headcount/headcount/internal/format/schema"
	"github.com/headcount/headcount/internal/kinds"
	"github.com/headcount/headcount/internal/metric"
	"github.com/headcount/headcount/internal/spelling"
)

// builder lets the metrics of a reader share whatever they define alike.
type builder struct {
	*reader
	manner                // of the metric that is being added
	parts  map[string]any // by their type and settings
}

// share returns the reader's part for some settings, which fill makes from the zero value if it is the first.
func share[T any](b builder, settings any, fill func(*T)) *T {
	part := new(T)
	key := settingsKey(fmt.Sprintf("%T", part), b.missing, b.version, settings)
	if b.parts[key] == nil {
		b.parts[key] = part
		fill(part)
	}
	return b.parts[key].(*T)
}

func settingsKey(settings ...any) string {
	text, _ := json.Marshal(settings) // they hold only text
	return string(text)
}

// New takes one or more metrics. Days, unless nil, has for each the days whose events it reads.
func New(metrics []metric.Definition, days []calendar.Span) (*Decoder, error) {
	if len(metrics) == 0 {
		return nil, errors.New("no metric to decode for")
	}
	if days == nil {
		days = slices.Repeat([]calendar.Span{calendar.Always}, len(metrics))
	}
	d := &Decoder{metrics: make([]target, len(metrics))}
	d.result.metrics = d.metrics
	latestFirst := make([]int, len(metrics))
	for i := range latestFirst {
		latestFirst[i] = i
	}
	slices.SortStableFunc(latestFirst, func(i, j int) int { return cmp.Compare(days[j].To, days[i].To) })
	builders := map[string]builder{}
	for _, i := range latestFirst {
		def := metrics[i]
		key := settingsKey(def.Format, def.SchemaRegistry, def.EventsAt, editionOf(def))
		if builders[key].reader == nil {
			builders[key] = d.addReader(def)
		}
		b := builders[key]
		b.manner = mannerOf(def)
		b.add(i, def, days[i])
	}
	for _, b := range builders {
		b.oneClock = !slices.ContainsFunc(b.dialects, func(t *dialect) bool { return t.clock != b.dialects[0].clock })
		b.bind()
	}
	if d.mistake != nil {
		return nil, d.mistake
	}
	return d, nil
}

// editionOf lets all versions share one reading of JSON, which has no schema to compile, unless they find its events differently.
func editionOf(def metric.Definition) format.Edition {
	if def.Format == nil && !def.SchemaRegistry && def.EventsAt == "" {
		return format.Latest
	}
	return def.Reader.Edition()
}

func (d *Decoder) addReader(def metric.Definition) builder {
	b := builder{reader: &reader{decoder: d, metrics: d.metrics}, parts: map[string]any{}}
	d.readers = append(d.readers, b.reader)
	b.body.registered, b.body.edition = def.SchemaRegistry, editionOf(def)
	if def.EventsAt != "" {
		b.body.eventsAt = spelling.Path(def.EventsAt)
	}
	if def.Format != nil {
		fixed, err := def.Format.Compile(b.body.edition)
		b.note(err)
		b.body.fixed, b.body.lines = fixed, def.Format.Type == schema.TSV
	}
	return b
}

func (b builder) note(err error) { b.decoder.mistake = cmp.Or(b.decoder.mistake, err) }

func (b builder) add(index int, def metric.Definition, days calendar.Span) {
	t := b.dialectOf(def)
	t.metrics, t.lastDay = append(t.metrics, index), max(t.lastDay, days.To)
	for i, name := range slices.Concat(def.Types, def.RemoveTypes) {
		t.addRoute(b.manner, name, route{metric: index, remove: i >= len(def.Types)})
	}
	m := &b.metrics[index]
	m.name, m.reader, m.days = def.Name, b.reader, days
	m.paths = def.ValuePaths()
	m.rules, m.where = b.rulesOf(def), b.conditionOf(def)
	if b.isFirstReader() {
		b.firstReaders = append(b.firstReaders, index)
	}
	if b.isEarlierReader() {
		b.earlierReaders = append(b.earlierReaders, index)
	} else {
		b.laterReaders = append(b.laterReaders, index)
	}
	if def.Dedupe != nil {
		b.addIdentity(index, def.Dedupe)
	}
	m.grid = b.gridOf(def, t.clock)
	m.scale, m.measured = def.Scale, kinds.Named(def.Kind).Measured
	b.want(&m.key, def.Key)
	b.wantUser(&m.member, def.Member)
	b.want(&m.amount, def.Amount)
	b.wantUser(&m.author, def.Author)
	b.wantAsSent(&m.text, def.Text)
	m.key.booleans, m.key.arrays, m.text.limit = true, true, maxRecordBytes
	m.amount.own = def.EventsAt != "" // as a wrapper's count or price is that of all its events
	m.amount.fractions = m.measured || m.scale > 0
	m.checked = make([]field, len(def.Checked))
	for i, f := range def.Checked {
		b.wantAsSent(&m.checked[i], f)
	}
}

func (b builder) dialectOf(def metric.Definition) *dialect {
	in, c := def.Input, b.clockOf(def.Input, def.DayZone)
	return share(b, []any{in.Type, in.Site, fmt.Sprintf("%p", c)}, func(t *dialect) {
		t.clock, t.routes = c, map[string][]route{}
		b.want(&t.eventType, in.Type)
		b.want(&t.site, in.Site)
		b.dialects = append(b.dialects, t)
	})
}

func (b builder) clockOf(in metric.Input, dayZone metric.Field) *clock {
	var zonedSite metric.Field
	if len(in.SiteTimezones) > 0 {
		zonedSite = in.Site
	}
	settings := []any{in.Time, in.Timezone, in.TSTimezone, in.DateOrder, in.TSUnit, in.TSToleranceMillis,
		in.DayStarts, in.SiteTimezones, zonedSite, dayZone}
	return share(b, settings, func(c *clock) {
		b.note(c.setZones(in))
		b.wantAsSent(&c.ts, in.Time)
		b.want(&c.site, zonedSite)
		b.want(&c.zone, dayZone)
		c.zone.placeholders = true
		c.ts.fractions, c.tolerance = true, in.TSToleranceMillis*1000
	})
}

func (c *clock) setZones(in metric.Input) error {
	starts, err := calendar.ParseStart(in.DayStarts)
	if err != nil {
		return err
	}
	byZone := map[string]*times.Parser{}
	for _, zone := range slices.AppendSeq([]string{in.Timezone}, maps.Values(in.SiteTimezones)) {
		if byZone[zone] != nil {
			continue
		}
		if byZone[zone], err = times.New(zone, in.TSTimezone, in.DateOrder); err != nil {
			return err
		}
		byZone[zone].StartDaysAt(starts)
		byZone[zone].CountIn(in.TSUnit)
	}
	c.usual, c.times = byZone[in.Timezone], byZone[in.Timezone]
	if len(in.SiteTimezones) > 0 {
		c.ofSites = map[string]*times.Parser{}
	}
	for _, site := range slices.Sorted(maps.Keys(in.SiteTimezones)) { // in order, as two may be one once they are tidy
		c.ofSites[in.Reader.Spell(site)] = byZone[in.SiteTimezones[site]]
	}
	return nil
}

func (b builder) rulesOf(def metric.Definition) *rules {
	if len(def.Ignore) == 0 {
		return nil
	}
	return share(b, def.Ignore, func(r *rules) {
		r.filters = make([]filter, len(def.Ignore))
		for i, f := range def.Ignore {
			r.filters[i].Filter = b.tidyFilter(f)
			b.want(&r.filters[i].field, f.Field)
			if r.filters[i].searches() {
				r.filters[i].verdicts = new(verdicts)
			}
		}
	})
}
