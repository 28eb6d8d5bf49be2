package decode

import (
	"cmp"
	"encoding/json"
	"errors"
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

// builder lets the metrics of a reader share whatever they define alike. Its maps are by those settings.
type builder struct {
	*reader
	manner          // of the metric that is being added
	knownDialects   map[string]*dialect
	knownClocks     map[string]*clock
	knownRules      map[string]*rules
	knownConditions map[string]*condition
	knownGrids      map[string]*grid
	knownComputed   map[string]*computation
	knownIdentities map[string]bool
	mistakes        *[]error
}

func settingsKey(settings ...any) string {
	text, _ := json.Marshal(settings) // they hold only text
	return string(text)
}

func (b builder) key(settings ...any) string { return settingsKey(b.missing, b.version, settings) }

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
	var mistakes []error
	for _, i := range latestFirst {
		def := metrics[i]
		key := settingsKey(def.Format, def.SchemaRegistry, def.EventsAt, editionOf(def))
		if builders[key].reader == nil {
			builders[key] = d.addReader(def, &mistakes)
		}
		b := builders[key]
		b.manner = mannerOf(def)
		b.note(b.add(i, def, days[i]))
	}
	for _, b := range builders {
		b.oneClock = len(b.knownClocks) == 1
		b.bind()
	}
	if len(mistakes) > 0 {
		return nil, mistakes[0]
	}
	return d, nil
}

// editionOf lets all versions share one reading of JSON, which has no schema to compile.
func editionOf(def metric.Definition) format.Edition {
	if def.Format == nil && !def.SchemaRegistry {
		return format.Latest
	}
	return def.Reader.Edition()
}

func (d *Decoder) addReader(def metric.Definition, mistakes *[]error) builder {
	b := builder{reader: &reader{decoder: d, metrics: d.metrics}, mistakes: mistakes,
		knownDialects: map[string]*dialect{}, knownClocks: map[string]*clock{}, knownRules: map[string]*rules{},
		knownConditions: map[string]*condition{}, knownGrids: map[string]*grid{}, knownComputed: map[string]*computation{},
		knownIdentities: map[string]bool{}}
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

func (b builder) note(err error) {
	if err != nil {
		*b.mistakes = append(*b.mistakes, err)
	}
}

func (b builder) add(index int, def metric.Definition, days calendar.Span) error {
	t, err := b.dialectOf(def)
	if err != nil {
		return err
	}
	t.metrics, t.lastDay = append(t.metrics, index), max(t.lastDay, days.To)
	for i, name := range slices.Concat(def.Types, def.RemoveTypes) {
		t.routes[name] = append(t.routes[name], route{metric: index, remove: i >= len(def.Types)})
	}
	m := &b.metrics[index]
	m.name, m.reader, m.days = def.Name, b.reader, days
	m.paths = def.ValuePaths()
	m.rules, m.where = b.rulesOf(def), b.conditionOf(def)
	if b.isFirstReader() {
		b.firstReaders = append(b.firstReaders, index)
	}
	b.addIdentity(index, def)
	m.grid = b.gridOf(def, t.clock)
	m.scale, m.measured = def.Scale, kinds.Named(def.Kind).Measured
	b.want(&m.key, def.Key)
	b.want(&m.member, def.Member)
	b.want(&m.amount, def.Amount)
	b.want(&m.author, def.Author)
	b.want(&m.text, def.Text)
	m.key.booleans, m.text.limit = true, maxRecordBytes
	m.amount.own = def.EventsAt != "" // as a wrapper's count or price is that of all its events
	m.amount.fractions = m.measured || m.scale > 0
	m.checked = make([]field, len(def.Checked))
	for i, f := range def.Checked {
		b.want(&m.checked[i], f)
	}
	return nil
}

func (b builder) dialectOf(def metric.Definition) (*dialect, error) {
	var zonedSite metric.Field
	if len(def.SiteTimezones) > 0 {
		zonedSite = def.Site
	}
	clockKey := b.key(def.Time, def.Timezone, def.TSTimezone, def.DateOrder, def.TSUnit, def.TSToleranceMillis,
		def.DayStarts, def.SiteTimezones, zonedSite)
	if b.knownClocks[clockKey] == nil {
		c, err := newClock(def)
		if err != nil {
			return nil, err
		}
		b.want(&c.ts, def.Time)
		c.ts.fractions = true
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

func newClock(def metric.Definition) (*clock, error) {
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
		byZone[zone].CountIn(def.TSUnit)
	}
	c := &clock{usual: byZone[def.Timezone], times: byZone[def.Timezone], tolerance: def.TSToleranceMillis * 1000}
	if len(def.SiteTimezones) > 0 {
		c.ofSites = map[string]*times.Parser{}
	}
	for site, zone := range def.SiteTimezones {
		c.ofSites[site] = byZone[zone]
	}
	return c, nil
}

func (b builder) rulesOf(def metric.Definition) *rules {
	key := b.key(def.Ignore)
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
