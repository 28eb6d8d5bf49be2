package worker

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/headcount/headcount/aggregators"
	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/ingest"
	"github.com/headcount/headcount/internal/base/revision"
	"github.com/headcount/headcount/internal/calendar"
	"github.com/headcount/headcount/internal/letters/resend"
	"github.com/headcount/headcount/sinks"
)

// A revision counts a rejected event once, however often it is corrected. It ignores a copy if it can count the original,
// which the copy carries, or if an earlier copy in the partition was sound. Its marks tell of those copies.
// No release that had an earlier reader sent such a copy, so its revisions can let the first one win too, and still agree with their rows.

// copies is what a lane knows of corrected dead letters. It stays empty until the lane meets one.
type copies struct {
	// marks has, for the originals of the last chunk that had copies, the position of each earliest mark.
	marks map[resend.Letter]map[markName]int64

	// The rest is about the last copy.

	original *resend.Original // nil if it names none
	sound    []eventOf        // its events that win, unless a window refuses them
}

type markName struct {
	metric uint64
	part   string
}

// eventOf is one of a record's events, as one of a decoder's metrics reads it.
type eventOf struct {
	metric int
	index  uint16
}

// judgesOriginals is false for an earlier reader, which left no mark where a window refused an event that it could read.
func (s *stream) judgesOriginals() bool { return !s.metric.Reader.Before(config.Reader3) }

// hasRead reports whether a record was still in Kafka when the stream's revision was made.
func (s *stream) hasRead(record resend.Letter) bool {
	return record.Position >= revision.At(s.metric.Places[record.Source].Starts, record.Partition)
}

// judgeCopy takes out the readings of the streams that have their event already.
func (l *lane) judgeCopy(r *ingest.Record, readings []ingest.Reading) (_ []ingest.Reading, needed need) {
	o := resend.FindOriginal(r.RawHeaders())
	l.copies.original, l.copies.sound = o, l.copies.sound[:0]
	if o == nil {
		return readings, need{}
	}
	marks, read := l.copies.marks[o.Letter]
	if !read {
		return nil, need{marks: true}
	}
	counting, needed := l.countingOriginal(r, o)
	if needed.schemas != nil {
		return nil, needed
	}
	position := l.source.Position(l.at.Index, r.Offset)
	isOutdone := func(reading ingest.Reading) bool {
		s := l.streams[reading.Metric]
		won, marked := marks[markName{s.metric.ID, o.PartOf(reading.Event.Index)}]
		_, refused := marks[markName{s.metric.ID, resend.Refused}]
		return marked && won < position || s.judgesOriginals() && slices.Contains(counting, s) && !refused
	}
	judge := l.stages[0].judge()
	l.useSchema(judge, r) // which is settled, as the record was decoded
	for _, reading := range judge.Decode(r) {
		if reading.Err == nil && !isOutdone(reading) {
			l.copies.sound = append(l.copies.sound, eventOf{reading.Metric, reading.Event.Index})
		}
	}
	return slices.DeleteFunc(readings, isOutdone), need{}
}

// countingOriginal lists the streams that have read an event of a copy's original, on one of their own days or a later one.
func (l *lane) countingOriginal(r *ingest.Record, o *resend.Original) (counting []*stream, _ need) {
	if len(o.Value) == 0 {
		return nil, need{}
	}
	// At its own offset, as a schema that was unknown there stays so.
	offset, _ := l.source.Resume(sinks.Checkpoint{Stream: l.streams[0].stored.Stream, Position: o.Letter.Position})
	original := ingest.Record{Topic: o.Topic, Offset: min(offset, r.Offset), Time: o.Time, Key: o.Key,
		Value: slices.Concat(o.Frame, o.Value)}
	for _, h := range o.Headers {
		original.AddHeader(h.Name, h.Content)
	}
	judge := l.stages[0].judge()
	if !l.useSchema(judge, &original) {
		return nil, need{schemas: []ingest.Record{original}}
	}
	note := func(readings []ingest.Reading) {
		for _, reading := range readings {
			s := l.streams[reading.Metric]
			if reading.Err == nil && calendar.Day(reading.Event.Day) >= s.metric.From && s.hasRead(o.Letter) {
				counting = append(counting, s)
			}
		}
	}
	if !o.Transcribed {
		note(judge.Decode(&original))
	}
	if o.Transcribed || len(o.Frame) > 0 { // a letter that has a frame is JSON, even if it is too old to say who made that
		note(judge.DecodeTranscribed(&original))
	}
	return counting, need{}
}

// markCopy follows the applying of a copy's readings, so those that a window refused have their errors.
func (l *lane) markCopy(r *ingest.Record, copied *resend.Header, readings []ingest.Reading, into *outcomes) {
	o, row := l.copies.original, sinks.SentAgain(copied)
	if l.canJudge(o) {
		row.Reason = sinks.WithOriginal
	}
	into.addLetter(row)
	refused := map[eventOf]bool{}
	for _, reading := range readings {
		if reading.Err != nil {
			refused[eventOf{reading.Metric, reading.Event.Index}] = true
		}
	}
	for _, e := range l.copies.sound {
		if s := l.streams[e.metric]; !refused[e] && (s.trail == nil || !s.trail.isRepeat(e.index)) {
			l.mark(s, r, o.Letter, o.PartOf(e.index), into)
		}
	}
}

// canJudge reports whether a copy has an original that can be read as Kafka had it.
// Under a format, JSON that is not said to be transcribed may be the record itself, or from a letter that is too old to say so.
func (l *lane) canJudge(o *resend.Original) bool {
	if o == nil || len(o.Value) == 0 {
		return false
	}
	hasFormat := slices.ContainsFunc(l.streams, func(s *stream) bool { return s.metric.Format != nil })
	return o.Transcribed || !hasFormat || !json.Valid(o.Value)
}

// markRefusal notes an event that a stream could read and a window would not take, as the event alone does not show that.
// One that is past retention is never sent again.
func (l *lane) markRefusal(s *stream, r *ingest.Record, reading *ingest.Reading, into *outcomes) {
	if s.judgesOriginals() && !errors.Is(reading.Err, aggregators.ErrClosed) {
		position := l.source.Position(l.at.Index, r.Offset)
		l.mark(s, r, resend.Letter{Source: l.source.ID, Partition: l.at.Index, Position: position, Event: reading.Event.Index},
			resend.Refused, into)
	}
}

func (l *lane) mark(s *stream, r *ingest.Record, original resend.Letter, part string, into *outcomes) {
	if r.Offset < s.from.Offset {
		return
	}
	m := resend.Mark{Metric: s.metric.ID, Letter: original, Part: part,
		Source: l.source.ID, Partition: l.at.Index, Position: l.source.Position(l.at.Index, r.Offset)}
	into.addMark(m)
	l.learnMark(m)
}

// learnMark keeps a mark if it is one of those that the lane wants.
func (l *lane) learnMark(m resend.Mark) {
	marks, name := l.copies.marks[m.Letter], markName{m.Metric, m.Part}
	if marks == nil || m.Source != l.source.ID || m.Partition != l.at.Index {
		return
	}
	if earlier, known := marks[name]; !known || m.Position < earlier {
		marks[name] = m.Position
	}
}

// readMarks finds the marks for all the copies in a chunk. It lets go of the counter's lock while it waits for the database.
func (c *counter) readMarks(ctx context.Context, l *lane, records []ingest.Record) error {
	var originals []resend.Letter
	wanted := map[resend.Letter]map[markName]int64{}
	for i := range records {
		if o := resend.FindOriginal(records[i].RawHeaders()); o != nil && wanted[o.Letter] == nil {
			originals, wanted[o.Letter] = append(originals, o.Letter), map[markName]int64{}
		}
	}
	// Before the read, so that a flush which ends meanwhile cannot hide a mark from both.
	unstored := slices.Concat(c.unacked, c.outcomes.marks)
	c.mu.Unlock()
	stored, err := c.store.Marks(ctx, l.source.ID, l.at.Index, originals)
	c.mu.Lock()
	if err != nil {
		return err
	}
	l.copies.marks = wanted
	for _, m := range append(unstored, stored...) {
		l.learnMark(m)
	}
	return nil
}
