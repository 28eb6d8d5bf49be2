package propose

import (
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/headcount/headcount/ingest"
	"github.com/headcount/headcount/internal/format"
	"github.com/headcount/headcount/internal/metric"
)

const day = 24 * time.Hour

// Any smaller number, such as a price or a duration, would be a time too.
var earliest = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)

// clock reads a value as the decoder would read an event's time. It gives the zero time for any other.
type clock func(value) time.Time

// clocks read times as the settings say, and in the other ways that they might.
type clocks struct{ usual, dayFirst, monthFirst, abroad clock }

func newClocks(like metric.Input) (c clocks, err error) {
	like.Time, like.Site = metric.Field{Paths: []string{"ts"}}, metric.Field{}
	dayFirst, monthFirst, abroad := like, like, like
	dayFirst.DateOrder, monthFirst.DateOrder = "dmy", "mdy"
	abroad.TSTimezone = "Pacific/Chatham"
	for into, m := range map[*clock]metric.Input{&c.usual: like, &c.dayFirst: dayFirst, &c.monthFirst: monthFirst, &c.abroad: abroad} {
		if *into, err = newClock(m); err != nil {
			return c, err
		}
	}
	return c, nil
}

func newClock(like metric.Input) (clock, error) {
	retime, err := ingest.Retimer(like)
	return func(v value) time.Time {
		text := []byte(v.text)
		if v.kind == format.String {
			text = format.AppendString(nil, text)
		}
		var event struct{ TS time.Time }
		_ = json.Unmarshal(retime(slices.Concat([]byte(`{"ts":`), text, []byte("}"))), &event)
		return event.TS
	}, err
}

// believes reports whether a cell is a time at which its event may have happened.
func (read clock) believes(c cell) bool {
	t := read(c.value)
	return t.After(earliest) && (c.millis < 0 || t.Sub(time.UnixMilli(c.millis)) <= day)
}

// isNear reports whether a cell is about the time of its record.
func (read clock) isNear(c cell) bool {
	return read(c.value).Sub(time.UnixMilli(c.millis)).Abs() <= day
}

// areOneStretch reports whether cells are many dates of a few weeks, as those of a backfill are, and birthdays are not.
func (read clock) areOneStretch(cells []cell) bool {
	const longest = 45 * day
	middle := read(cells[len(cells)/2].value)
	isClose := func(c cell) bool { return c.kind == format.String && read(c.value).Sub(middle).Abs() < longest }
	return len(distinct(cells)) >= enough && mostly(isClose)(cells)
}

const aTime = "(ts|time|time stamp|tstamp|date time|epoch|unix( time)?)" +
	"( (ms|millis|us|micros|ns|nanos|unix nano|s|sec|secs|seconds|utc|iso))?"

func (c clocks) isTime(one cell) bool {
	return c.usual.believes(one) || c.dayFirst.believes(one) || c.monthFirst.believes(one)
}

var timeLabel = endsIn(aTime + "|at|date|day")

// dropZeroTimes has a time of 0 absent, as it is to the decoder. The 0 of any other column stays.
func (g *guesser) dropZeroTimes() {
	isZero := func(v value) bool { return g.clocks.usual(v).Equal(time.Unix(0, 0)) }
	for _, c := range g.columns {
		cells := g.cellsAt(g.events, []string{c.path})
		set := where(cells[:min(len(cells), mostTested)], func(one cell) bool { return !isZero(one.value) })
		if mostly(g.clocks.isTime)(set) && (len(set) > 0 || timeLabel.MatchString(c.label)) {
			maps.DeleteFunc(c.values, func(_ *event, v value) bool { return isZero(v) })
		}
	}
}

func (c clocks) role() role {
	areTimes := mostly(c.isTime)
	return role{
		field: "ts", what: "the event's time",
		not: mentions("before|id|seq|sequence|offset|number|birth|birthday|dob|born|sign up|signed up|registered|registration|" +
			"joined|since|first|last|previous|expires?|expiry|until|due|published|modified|" +
			"user|account|customer|member|visitor|profile|session|article|product|post|build"),
		signs: []sign{
			{label: is("(occurred|happened|viewed|visited)( at| on| " + aTime + ")?"), fits: areTimes},
			{label: is("(event |evt |ce )?(" + aTime + "|t|at|when|dt)"), fits: areTimes},
			{label: is("(event )?(created|creation|client|device|local|original|logged)( at| on| utc| " + aTime + ")?"), fits: areTimes},
			{label: mentions("sent|server|received?|ingest(ed|ion)?|collect(or|ed)|processed|inserted"), fits: areTimes},
			{label: endsIn(aTime + "|at|when"), fits: areTimes},
			{label: mentions(`\w*(time|stamp)|ts`), fits: areTimes},
			{label: is("(event |view |visit )?(date|day)"), fits: areTimes},
			{fits: both(areTimes, mostly(c.usual.isNear))},
			{fits: both(areTimes, c.usual.areOneStretch)},
			{fits: areTimes, weak: true},
			{label: timeLabel, fits: areIDs, weak: true},
		},
		agree: c.agree,
	}
}

// agree reports whether two values are about the same time.
func (c clocks) agree(a, b value) bool {
	return a == b || !c.usual(a).IsZero() && c.usual(a).Sub(c.usual(b)).Abs() <= time.Minute
}

// guessTime proposes the field, and the settings that its spelling needs.
func (g *guesser) guessTime() {
	g.dropZeroTimes()
	r := g.clocks.role()
	made := g.choose(r, g.events)
	switch {
	case g.followsExample(r, g.events, made):
	case len(made.paths)+len(made.others) == 0 && !g.catches(g.events, r.field):
		g.out.offer("fields.ts", []string{"PATH"}, "No field looks like the event's time, so each event takes that of its Kafka record.")
	default:
		g.propose(r, g.events, "the events", made)
	}
	cells := g.cellsAt(g.events, g.out.list("fields.ts"))
	cells = cells[:min(len(cells), 10*mostTested)]
	g.guessDateOrder(cells)
	isLocal := func(c cell) bool { return !g.clocks.usual(c.value).Equal(g.clocks.abroad(c.value)) }
	if slices.ContainsFunc(cells, isLocal) && g.example.settings["ts_timezone"] == nil {
		g.out.offer("ts_timezone", "UTC",
			"The events' times name no zone, so they are read in "+g.cfg.Timezone+". If theirs is another, set it.")
	}
}

// guessDateOrder goes by dates such as 17/03/2024, and by the records' own times.
func (g *guesser) guessDateOrder(cells []cell) {
	cells = where(cells, func(c cell) bool { return !g.clocks.dayFirst(c.value).Equal(g.clocks.monthFirst(c.value)) })
	merit := func(read clock) int { return len(where(cells, read.believes)) + len(where(cells, read.isNear)) }
	switch dayFirst, monthFirst := merit(g.clocks.dayFirst), merit(g.clocks.monthFirst); {
	case len(cells) == 0:
	case dayFirst > monthFirst:
		g.out.guess("date_order", "dmy", "the dates make more sense with the day first.")
	case monthFirst > dayFirst:
		g.out.guess("date_order", "mdy", "the dates make more sense with the month first.")
	default:
		g.out.cannotTell("date_order", "dmy", "whether the dates have the day first (dmy) or the month (mdy).")
	}
}
