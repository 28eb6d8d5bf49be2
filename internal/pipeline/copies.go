package pipeline

import (
	"encoding/json"
	"slices"

	"github.com/headcount/headcount/ingest"
	"github.com/headcount/headcount/internal/calendar"
	"github.com/headcount/headcount/internal/letters"
	"github.com/headcount/headcount/internal/letters/resend"
	"github.com/headcount/headcount/internal/metric"
	"github.com/headcount/headcount/internal/registry"
	"github.com/headcount/headcount/sinks"
)

// A revision counts a rejected event once, however often it is corrected. It ignores a copy if it can count the original,
// which the copy carries, or if an earlier copy in the partition was sound. Its marks tell of those copies.
// A mark counts only if its position is before the copy's, so a crashed flush cannot make a copy lose to itself.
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

// judgesOriginals is false for an earlier reader, whose limit on keys may have refused an event that it could read.
func (s *Stream) judgesOriginals() bool { return !s.Metric.Reader.Before(metric.Reader3) }

// hasRead reports whether a record was still in Kafka when the stream's revision was made.
func (s *Stream) hasRead(record resend.Letter) bool {
	return record.Position >= registry.At(s.Metric.Places[record.Source].Starts, record.Partition)
}

// judgeCopy takes out the readings of the streams that have their event already.
func (l *Lane) judgeCopy(r *ingest.Record, readings []ingest.Reading) (_ []ingest.Reading, needed Need) {
	o := resend.FindOriginal(r.Headers)
	l.copies.original, l.copies.sound = o, l.copies.sound[:0]
	if o == nil {
		return readings, Need{}
	}
	marks, read := l.copies.marks[o.Letter]
	if !read {
		return nil, Need{Marks: true}
	}
	counting, needed := l.countingOriginal(r, o)
	if needed.Schemas != nil {
		return nil, needed
	}
	position := l.Source.Position(l.At.Index, r.Offset)
	isOutdone := func(reading ingest.Reading) bool {
		s := l.Streams[reading.Metric]
		won, marked := marks[markName{s.Metric.ID, o.PartOf(reading.Event.Index)}]
		return marked && won < position || s.judgesOriginals() && slices.Contains(counting, s)
	}
	for _, reading := range l.spans[0].judge().Read(r, &ingest.Hints{Schema: l.hints.Schema, UnknownTo: l.hints.UnknownTo}).Readings {
		if reading.Err == nil && !isOutdone(reading) {
			l.copies.sound = append(l.copies.sound, eventOf{reading.Metric, reading.Event.Index})
		}
	}
	return slices.DeleteFunc(readings, isOutdone), Need{}
}

// countingOriginal lists the streams that have read an event of a copy's original, on one of their own days or a later one.
func (l *Lane) countingOriginal(r *ingest.Record, o *resend.Original) (counting []*Stream, _ Need) {
	if len(o.Value) == 0 {
		return nil, Need{}
	}
	// At its own offset, as a schema that was unknown there stays so.
	offset, _ := l.Source.Resume(sinks.Checkpoint{Stream: l.Streams[0].Stored.Stream, Position: o.Letter.Position})
	original := ingest.Record{Topic: o.Topic, Offset: min(offset, r.Offset), Time: o.Time, Key: o.Key,
		Value: slices.Concat(o.Frame, o.Value)}
	for _, h := range o.Headers {
		original.AddHeader(h.Name, h.Content)
	}
	judge, hints := l.spans[0].judge(), hints{Hints: ingest.Hints{Schema: l.hints.Schema}}
	if l.library != nil && !l.findSchema(&original, &hints) {
		return nil, Need{Schemas: []ingest.Record{original}}
	}
	note := func(readings []ingest.Reading) {
		for _, reading := range readings {
			s := l.Streams[reading.Metric]
			if reading.Err == nil && calendar.Day(reading.Event.Day) >= s.Metric.From && s.hasRead(o.Letter) {
				counting = append(counting, s)
			}
		}
	}
	if !o.Transcribed {
		note(judge.Read(&original, &hints.Hints).Readings)
	}
	if o.Transcribed || len(o.Frame) > 0 { // a letter that has a frame is JSON, even if it is too old to say who made that
		hints.Transcribed = true
		note(judge.Read(&original, &hints.Hints).Readings)
	}
	return counting, Need{}
}

// markCopy follows the applying of a copy's readings, so those that a window refused have their errors.
func (l *Lane) markCopy(r *ingest.Record, copied *resend.Header, readings []ingest.Reading) {
	o, row := l.copies.original, letters.SentAgain(copied)
	if l.canJudge(o) {
		row.Reason = letters.WithOriginal
	}
	l.out.addLetter(row)
	refused := map[eventOf]bool{}
	for _, reading := range readings {
		if reading.Err != nil {
			refused[eventOf{reading.Metric, reading.Event.Index}] = true
		}
	}
	for _, e := range l.copies.sound {
		if s := l.Streams[e.metric]; !refused[e] && (s.trail == nil || !s.trail.isRepeat(e.index)) {
			l.mark(s, r, o.Letter, o.PartOf(e.index))
		}
	}
}

// canJudge reports whether a copy has an original that can be read as Kafka had it.
// Under a format, JSON that is not said to be transcribed may be the record itself, or from a letter that is too old to say so.
func (l *Lane) canJudge(o *resend.Original) bool {
	if o == nil || len(o.Value) == 0 {
		return false
	}
	hasFormat := slices.ContainsFunc(l.Streams, func(s *Stream) bool { return s.Metric.Format != nil })
	return o.Transcribed || !hasFormat || !json.Valid(o.Value)
}

func (l *Lane) mark(s *Stream, r *ingest.Record, original resend.Letter, part string) {
	if r.Offset < s.From.Offset {
		return
	}
	m := resend.Mark{Metric: s.Metric.ID, Letter: original, Part: part,
		Source: l.Source.ID, Partition: l.At.Index, Position: l.Source.Position(l.At.Index, r.Offset)}
	l.out.Marks = append(l.out.Marks, m)
	l.out.Bytes += smallRowBytes + len(part)
	l.learnMark(m)
}

// learnMark keeps a mark if it is one of those that the lane wants.
func (l *Lane) learnMark(m resend.Mark) {
	marks, name := l.copies.marks[m.Letter], markName{m.Metric, m.Part}
	if marks == nil || m.Source != l.Source.ID || m.Partition != l.At.Index {
		return
	}
	if earlier, known := marks[name]; !known || m.Position < earlier {
		marks[name] = m.Position
	}
}

// OriginalsOf lists those of the copies among some records, each once.
func OriginalsOf(records []ingest.Record) (originals []resend.Letter) {
	listed := map[resend.Letter]bool{}
	for i := range records {
		if o := resend.FindOriginal(records[i].Headers); o != nil && !listed[o.Letter] {
			originals, listed[o.Letter] = append(originals, o.Letter), true
		}
	}
	return originals
}

// SetMarks takes at least all the marks that some originals have, stored or not.
func (l *Lane) SetMarks(originals []resend.Letter, marks []resend.Mark) {
	l.copies.marks = map[resend.Letter]map[markName]int64{}
	for _, letter := range originals {
		l.copies.marks[letter] = map[markName]int64{}
	}
	for _, m := range marks {
		l.learnMark(m)
	}
}
