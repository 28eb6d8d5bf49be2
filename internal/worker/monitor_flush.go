package worker

import (
	"slices"
	"time"

	"github.com/headcount/headcount/ingest"
	"github.com/headcount/headcount/internal/letters"
	"github.com/headcount/headcount/internal/pipeline"
	"github.com/headcount/headcount/sinks"
)

func (m *Monitor) countEvents(t pipeline.MetricTally) {
	m.metricEvents.WithLabelValues(t.Metric, "counted").Add(float64(t.Counted))
	m.metricEvents.WithLabelValues(t.Metric, "rejected").Add(float64(t.Rejected))
}

func (m *Monitor) countOutcomes(t pipeline.Tally) {
	m.outcomes.WithLabelValues("counted").Add(float64(t.Counted))
	m.outcomes.WithLabelValues("ignored").Add(float64(t.Ignored))
	m.outcomes.WithLabelValues("rejected").Add(float64(t.Rejected))
	m.repeats.Add(float64(t.Repeats))
	m.read.Add(float64(t.Events()))
}

func (m *Monitor) flushed(snap *snapshot, started time.Time) {
	took := time.Since(started)
	m.reportGaps(snap.Gaps)
	if first := slices.IndexFunc(snap.Letters, func(d letters.Letter) bool { return d.Topic != "" }); first >= 0 {
		m.log.Sometimes("rejected", "rejected records; see `headcount dead-letters`",
			"records", len(snap.Letters), "first_reason", snap.Letters[first].Reason)
	}
	if newest := time.UnixMilli(snap.Newest); time.Until(newest) > clockSlack {
		m.log.Sometimes("future", "a record's Kafka time is in the future; check the producers' clocks",
			"record_time", newest.UTC().Format(time.DateTime))
	}
	m.log.Debug("flushed", "records", snap.Fresh.Events(), "took", took)
	m.flushSeconds.Observe(took.Seconds())
	for _, t := range snap.ByMetric {
		m.countEvents(t)
	}
	if snap.daily {
		m.dailyWrite.Set(float64(started.Unix()))
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.countOutcomes(snap.Fresh)
	m.reportIDs(snap.IDs)
	m.total.Add(snap.Fresh)
	m.total.Add(snap.Refilled)
	if len(m.troubles) == 0 { // a flush of nothing, behind a failing fetch, is no progress
		m.lastFlush = time.Now()
	}
}

// reportGaps counts, for each partition, the records of the stream that lost most.
func (m *Monitor) reportGaps(gaps []sinks.Gap) {
	byStream, lost := map[sinks.Stream]int64{}, map[ingest.Partition]int64{}
	for _, gap := range gaps {
		at := ingest.Partition{Topic: gap.Topic, Index: gap.Partition}
		byStream[gap.Stream] += gap.Records
		lost[at] = max(lost[at], byStream[gap.Stream])
	}
	for at, records := range lost {
		m.gapRecords.Add(float64(records))
		m.log.Warn("records expired before they were read, or were compacted; see the view gaps", "partition", at, "records", records)
	}
}

func (m *Monitor) reportIDs(p pipeline.IDReport) {
	m.forgottenIDs.Add(float64(p.Forgotten))
	if p.Forgotten > 0 {
		m.log.Sometimes("forgotten", "dedupe.max_ids shortens dedupe.window, so later repeats are counted; "+
			"run `headcount metric update`, after raising it if you set it, or add partitions", "window_reached", p.Reach)
	}
	if p.Unkeyed > 0 {
		m.log.Sometimes("unkeyed", "records have no key, so dedupe misses the copies that land in another partition; "+
			"key them by user or by id", "records", p.Unkeyed)
	}
	m.sawID = m.sawID || p.WithID > 0
	if p.Records > 0 && !m.sawID {
		m.log.Sometimes("no ids", "no event has had the field dedupe.id, so none can be a repeat; is it misspelt?", "records", p.Records)
	}
}
