package health

import (
	"slices"
	"time"
)

// standing is how one metric stands on one source.
type standing struct {
	counted  bool      // a live worker has the metric, and no trouble
	held     bool      // a live worker leaves it at its checkpoints
	activeAt time.Time // when a worker last counted it, or zero if no heartbeat or checkpoint is left to tell
	patience time.Duration

	events  uint64
	lag     int64
	waiting int64 // of the lag, the records that Kafka still holds
	overdue int64 // and those that have waited for longer than patience
	stalled bool  // some of those are of a stream that has long stored nothing
	gaps    []Gap // that no worker has recorded
}

func (s Source) standingOf(metric string, now time.Time) (st standing) {
	st.patience = Patience(0)
	ends, oldEnds := map[int32]int64{}, map[int32]int64{}
	for _, w := range s.Workers {
		raise(ends, w.Ends)
		if !slices.Contains(w.Metrics, metric) {
			continue
		}
		raise(oldEnds, w.OldEnds)
		st.activeAt = later(st.activeAt, w.CountedAt)
		if w.alive(now) {
			st.counted = st.counted || w.Trouble == ""
			st.held = st.held || slices.Contains(w.Held, metric)
			st.patience = max(st.patience, w.Patience)
		}
	}
	for partition, stream := range s.Streams[metric] {
		st.activeAt = later(st.activeAt, stream.StoredAt)
		st.events += stream.Events
		overdue := Log{Start: s.Logs[partition].Start, End: oldEnds[partition]}.held(stream.Offset)
		st.overdue += overdue
		st.stalled = st.stalled || overdue > 0 && now.Sub(stream.StoredAt) > longAbsence
		if s.Logs == nil {
			st.add(Log{End: ends[partition]}, stream.Offset)
		}
	}
	for partition, log := range s.Logs {
		offset := s.resumeAt(metric, partition)
		st.add(log, offset)
		if lost := log.lost(offset); lost > 0 {
			st.gaps = append(st.gaps, Gap{Topic: s.Topic, Partition: partition, FirstOffset: offset, Records: lost})
		}
	}
	return st
}

func (st *standing) add(log Log, offset int64) {
	st.lag += log.Lag(offset)
	st.waiting += log.held(offset)
}

// resumeAt returns the first offset that a metric needs. As for a worker, what expired on an added partition
// is missed, unlike what expired before the metric first read the topic.
func (s Source) resumeAt(metric string, partition int32) int64 {
	if stream, found := s.Streams[metric][partition]; found {
		return stream.Offset
	}
	if added := int(partition) >= s.FirstPartitions; added && len(s.Streams[metric]) > 0 && !s.wasRead(partition) {
		return 0
	}
	return s.Logs[partition].Start
}

func (s Source) wasRead(partition int32) bool {
	for _, streams := range s.Streams {
		if _, found := streams[partition]; found {
			return true
		}
	}
	return false
}

// sourcesOf leaves out those that only other metrics read. A metric that has read nothing yet may be for any.
func (f Facts) sourcesOf(metric string) []Source {
	own := slices.DeleteFunc(slices.Clone(f.Sources), func(s Source) bool {
		hasIt := func(w Worker) bool { return slices.Contains(w.Metrics, metric) }
		return len(s.Streams[metric]) == 0 && !slices.ContainsFunc(s.Workers, hasIt)
	})
	if len(own) == 0 {
		return f.Sources
	}
	return own
}

func raise(offsets, to map[int32]int64) {
	for partition, offset := range to {
		offsets[partition] = max(offsets[partition], offset)
	}
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
