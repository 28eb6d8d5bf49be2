package pipeline

import (
	"slices"
	"time"

	"github.com/headcount/headcount/ingest"
	"github.com/headcount/headcount/internal/calendar"
	"github.com/headcount/headcount/internal/dedupe"
	"github.com/headcount/headcount/internal/registry"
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
}

// repeatRule is what the streams that share a trail have in common.
type repeatRule struct {
	method uint64
	window int64
	maxIDs int
}

// addTrails follows the choice of a lane's streams.
func (l *Lane) addTrails(seen *registry.Registry) {
	for n, s := range l.Streams {
		if s.Metric.Dedupe == nil {
			continue
		}
		rule := repeatRule{dedupe.MethodOf(s.Metric.Input), s.Metric.Dedupe.WindowMillis, dedupe.MaxIDs(seen, s.Metric, l.Source.ID)}
		i := slices.IndexFunc(l.trails, func(t *trail) bool { return t.rule == rule })
		if i < 0 {
			name := dedupe.Trail{Method: rule.method, Source: l.Source.ID, Partition: l.At.Index}
			i = len(l.trails)
			recent := dedupe.New(rule.window, rule.maxIDs)
			l.trails = append(l.trails, &trail{rule: rule, recent: recent, stretch: dedupe.Stretch{Trail: name}})
		}
		if l.hints.Expecting == nil {
			l.hints.Expecting = make([]ingest.Expecter, len(l.Streams))
		}
		s.trail, l.hints.Expecting[n] = l.trails[i], l.trails[i].recent
	}
}

// RestoreTrails reads back the entries before the lane's start. Those after it are found again in the log.
func (l *Lane) RestoreTrails(read func(t dedupe.Trail, before int64, add func(dedupe.Stretch) (bool, error)) error) error {
	start := l.Source.Position(l.At.Index, l.Next.Offset)
	if start == 0 {
		return nil
	}
	for _, t := range l.trails {
		restoration := t.recent.Restore(start)
		if err := read(t.stretch.Trail, start, restoration.Add); err != nil {
			return err
		}
		restoration.Finish()
	}
	return nil
}

// TrailBytes returns what the lane's ids take now, and once there are max_ids of them.
func (l *Lane) TrailBytes() (now, most int) {
	for _, t := range l.trails {
		now += t.recent.Size()
		most += t.rule.maxIDs * dedupe.EntryBytes
	}
	return now, most
}

// CutTrails passes the new entries on to the outcomes, so that they are stored before the next checkpoints.
func (l *Lane) CutTrails() {
	for _, t := range l.trails {
		t.cut(l.out)
		l.out.Shortfalls = append(l.out.Shortfalls, l.shortfalls(t)...)
	}
}

// sight adds the ids of a record's events to the trails, and notes which are repeats.
func (l *Lane) sight(r *ingest.Record, position int64, read *ingest.Result) {
	for _, t := range l.trails {
		t.repeats = t.repeats[:0]
		if t.stretch.Count >= stretchEntries {
			t.cut(l.out)
		}
	}
	for _, seen := range read.Sightings {
		t := l.Streams[seen.Metric].trail
		t.stretch.Add(dedupe.Entry{Hash: seen.Hash, Position: position, Time: r.Time})
		if t.recent.Add(seen.Hash, r.Time) {
			t.repeats = append(t.repeats, seen.Index)
		}
	}
	l.out.Bytes += entryBytes * len(read.Sightings)
	l.out.IDs.note(len(read.Sightings), len(r.Key) > 0)
}

func (t *trail) isRepeat(index uint16) bool {
	_, found := slices.BinarySearch(t.repeats, index)
	return found
}

// cut ends the stretch. It is called only between records.
func (t *trail) cut(into *Outcomes) {
	if t.stretch.Count > 0 {
		into.Stretches = append(into.Stretches, t.stretch)
	}
	t.stretch = t.stretch.Next()
}

// shortfalls reports the ids that a trail has forgotten too soon since the last call. It returns a row for each stream whose max_ids
// was not the user's choice. A revision whose days have ended takes only late events, so an update ends the reports.
func (l *Lane) shortfalls(t *trail) (rows []dedupe.Shortfall) {
	report := IDReport{Forgotten: t.recent.Forgotten, Reach: time.Duration(t.recent.Reach) * time.Millisecond}
	t.recent.Forgotten = 0
	isCurrent := func(s *Stream) bool { return s.trail == t && s.Metric.Days.To == calendar.Last }
	if report.Forgotten == 0 || !slices.ContainsFunc(l.Streams, isCurrent) {
		return nil
	}
	l.out.IDs.add(report)
	for _, s := range l.Streams {
		if isCurrent(s) && s.Metric.Dedupe.MaxIDs == 0 {
			rows = append(rows, dedupe.Shortfall{Stream: s.Stored.Stream, Topic: l.At.Topic, Reach: report.Reach})
		}
	}
	return rows
}

// IDReport has what keeps dedupe from catching every repeat.
type IDReport struct {
	Records, WithID, Unkeyed int
	Forgotten                uint64
	Reach                    time.Duration // the shortest that a window had, if any id was forgotten
}

func (p *IDReport) note(ids int, keyed bool) {
	p.Records++
	if ids > 0 {
		p.WithID++
	}
	if ids > 0 && !keyed {
		p.Unkeyed++
	}
}

func (p *IDReport) add(more IDReport) {
	if more.Forgotten > 0 && (p.Forgotten == 0 || more.Reach < p.Reach) {
		p.Reach = more.Reach
	}
	p.Records += more.Records
	p.WithID += more.WithID
	p.Unkeyed += more.Unkeyed
	p.Forgotten += more.Forgotten
}
