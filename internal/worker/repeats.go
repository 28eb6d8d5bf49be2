package worker

import (
	"context"
	"slices"
	"time"

	"github.com/headcount/headcount/ingest"
	"github.com/headcount/headcount/internal/calendar"
	"github.com/headcount/headcount/internal/dedupe"
	"github.com/headcount/headcount/internal/retry"
	"github.com/headcount/headcount/sinks"
)

const (
	// stretchEntries keeps a stored row under a megabyte.
	stretchEntries = 1 << 16
	// entryBytes is what an entry takes until it is stored, with the slack of a growing buffer.
	entryBytes = 24
)

// trail finds the repeats on a lane, for its streams with one setting of dedupe.
type trail struct {
	rule    repeatRule
	recent  *dedupe.Recent
	stretch dedupe.Stretch // the entries that no snapshot has yet
	repeats []uint16       // the indexes of those of the last record's events that are
	size    int            // bytes, as the budget knows them
}

// repeatRule is what the streams that share a trail have in common.
type repeatRule struct {
	method uint64
	window int64
	maxIDs int
}

// addTrails follows the choice of a lane's streams.
func (l *lane) addTrails() {
	l.recents = make([]*dedupe.Recent, len(l.streams))
	for n, s := range l.streams {
		if s.metric.Dedupe == nil {
			continue
		}
		rule := repeatRule{s.metric.Method, s.metric.Dedupe.WindowMillis, s.metric.IDsIn(l.source)}
		i := slices.IndexFunc(l.trails, func(t *trail) bool { return t.rule == rule })
		if i < 0 {
			name := dedupe.Trail{Method: rule.method, Source: l.source.ID, Partition: l.at.Index}
			i = len(l.trails)
			recent := dedupe.New(rule.window, rule.maxIDs)
			l.trails = append(l.trails, &trail{rule: rule, recent: recent, stretch: dedupe.Stretch{Trail: name}})
		}
		s.trail, l.recents[n] = l.trails[i], l.trails[i].recent
	}
}

// restoreTrails reads back the entries before each lane's start. Those after it are found again in the log.
func (s *session) restoreTrails(ctx context.Context) error {
	most := 0
	for _, l := range s.lanes {
		start := l.source.Position(l.at.Index, l.next.Offset)
		for _, t := range l.trails {
			most += t.rule.maxIDs * dedupe.EntryBytes
			if start == 0 {
				continue
			}
			restoration := t.recent.Restore(start)
			if err := s.worker.store.ReadStretches(ctx, t.stretch.Trail, start, restoration.Add); err != nil {
				return err
			}
			restoration.Finish()
			if err := s.budget.weighTrail(t); err != nil {
				return err
			}
		}
	}
	if most > s.budget.mostIDs() {
		s.worker.log.Once("ids", "once every partition has dedupe.max_ids ids, they will not fit; "+idsRemedy, "needed_mib", most>>20)
	}
	return nil
}

const idsRemedy = "raise memory.limit, add workers, or lower dedupe.max_ids and run `headcount metric update`"

// weighTrail refuses to go on rather than forget an id, as a record's outcome must not depend on the limit.
func (b *budget) weighTrail(t *trail) error {
	if size := t.recent.Size(); size != t.size {
		b.addIDs(size - t.size)
		t.size = size
		if b.usage().ids > b.mostIDs() {
			return retry.Refuse("the ids that dedupe remembers take over five eighths of memory.limit; " + idsRemedy)
		}
	}
	return nil
}

// sight adds the ids of a record's events to the trails, and notes which are repeats.
func (l *lane) sight(r *ingest.Record, position int64, sightings []dedupe.Sighting, into *outcomes) {
	for _, t := range l.trails {
		t.repeats = t.repeats[:0]
		if t.stretch.Count >= stretchEntries {
			room := len(t.stretch.Packed) * 9 / 8 // the next will be as long, and growing it would copy it many times
			t.cut(into)
			t.stretch.Packed = make([]byte, 0, room)
		}
	}
	for _, seen := range sightings {
		t := l.streams[seen.Metric].trail
		t.stretch.Add(dedupe.Entry{Hash: seen.Hash, Position: position, Time: r.Time})
		if t.recent.Add(seen.Hash, r.Time) {
			t.repeats = append(t.repeats, seen.Index)
		}
	}
	into.bytes += entryBytes * len(sightings)
	into.ids.note(len(sightings), len(r.Key) > 0)
}

func (t *trail) isRepeat(index uint16) bool {
	_, found := slices.BinarySearch(t.repeats, index)
	return found
}

// cut ends the stretch. It is called only between records.
func (t *trail) cut(into *outcomes) {
	if t.stretch.Count > 0 {
		into.stretches = append(into.stretches, t.stretch)
		t.stretch = dedupe.Stretch{Trail: t.stretch.Trail}
	}
}

// shortfalls reports the ids that a trail has forgotten too soon since the last call. It returns a row for each stream whose max_ids
// was not the user's choice. A revision whose days have ended takes only late events, so an update ends the reports.
func (l *lane) shortfalls(t *trail, into *outcomes) (rows []sinks.Shortfall) {
	report := idReport{forgotten: t.recent.Forgotten, reach: time.Duration(t.recent.Reach) * time.Millisecond}
	t.recent.Forgotten = 0
	isCurrent := func(s *stream) bool { return s.trail == t && s.metric.Days.To == calendar.Last }
	if report.forgotten == 0 || !slices.ContainsFunc(l.streams, isCurrent) {
		return nil
	}
	into.ids.add(report)
	for _, s := range l.streams {
		if isCurrent(s) && s.metric.Dedupe.MaxIDs == 0 {
			rows = append(rows, sinks.Shortfall{Stream: s.stored.Stream, Topic: l.at.Topic, Reach: report.reach})
		}
	}
	return rows
}

// idReport has what keeps dedupe from catching every repeat.
type idReport struct {
	records, withID, unkeyed int
	forgotten                uint64
	reach                    time.Duration // the shortest that a window had, if any id was forgotten
}

func (p *idReport) note(ids int, keyed bool) {
	p.records++
	if ids > 0 {
		p.withID++
	}
	if ids > 0 && !keyed {
		p.unkeyed++
	}
}

func (p *idReport) add(more idReport) {
	if more.forgotten > 0 && (p.forgotten == 0 || more.reach < p.reach) {
		p.reach = more.reach
	}
	p.records += more.records
	p.withID += more.withID
	p.unkeyed += more.unkeyed
	p.forgotten += more.forgotten
}

func (m *Monitor) reportIDs(p idReport) {
	m.forgottenIDs.Add(float64(p.forgotten))
	if p.forgotten > 0 {
		m.log.Sometimes("forgotten", "dedupe.max_ids shortens dedupe.window, so later repeats are counted; "+
			"run `headcount metric update`, after raising it if you set it, or add partitions", "window_reached", p.reach)
	}
	if p.unkeyed > 0 {
		m.log.Sometimes("unkeyed", "records have no key, so dedupe misses the copies that land in another partition; "+
			"key them by user or by id", "records", p.unkeyed)
	}
	m.sawID = m.sawID || p.withID > 0
	if p.records > 0 && !m.sawID {
		m.log.Sometimes("no ids", "no event has had the field dedupe.id, so none can be a repeat; is it misspelt?", "records", p.records)
	}
}
