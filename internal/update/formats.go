package update

import (
	"context"
	"strings"

	"github.com/headcount/headcount/internal/format"
	"github.com/headcount/headcount/internal/format/schema"
	"github.com/headcount/headcount/internal/metric"
)

// readsTheSame reports whether a definition can be trusted to decode the records that an earlier one did.
func readsTheSame(earlier, m metric.Definition) bool {
	was, is := earlier.Format, m.Format
	switch {
	case was == nil || is == nil:
		return was == is && (m.SchemaRegistry || !earlier.SchemaRegistry)
	case was.Type == schema.Avro: // whose records have no names or numbers for their fields
		return metric.JSON(was) == metric.JSON(is)
	}
	return was.Type == is.Type && len(was.Columns) == len(is.Columns)
}

// mayMoveTimes reports whether an update from an earlier definition changes what Debezium's timestamps mean, if there are any.
func mayMoveTimes(earlier, m metric.Definition) bool {
	mayHaveThem := m.SchemaRegistry || m.Format != nil && strings.Contains(metric.JSON(m.Format), "io.debezium.time.")
	inUTC := m.TSTimezone == "UTC" || m.TSTimezone == "" && m.Timezone == "UTC" && len(m.SiteTimezones) == 0
	return earlier.Reader.Edition() == format.Former && mayHaveThem && !inUTC
}

// noteNewFormat adds a loss if the change would read again, in another format, days that may have figures.
func (u Updater) noteNewFormat(ctx context.Context, change *Change) error {
	if mayMoveTimes(change.history.Current().Definition, change.settings) {
		change.Notes = append(change.Notes, "if a time is one of Debezium's timestamps, it was read in UTC and is now read as local; "+
			"if the database keeps such columns in UTC, set ts_timezone: UTC; "+
			"if not, an event that this moves across the first day's start is counted twice, or not at all")
	}
	unreadable := map[uint64]bool{}
	for _, r := range change.history.Revisions {
		days, some := change.history.Days(r)
		if some && days.To >= change.From && !readsTheSame(r.Definition, change.settings) {
			unreadable[r.ID] = true
		}
	}
	if len(unreadable) == 0 || change.From > u.Config.Days.Today() {
		return nil
	}
	checkpoints, err := u.DB.Checkpoints(ctx)
	for stream, checkpoint := range checkpoints {
		if unreadable[stream.Metric] && checkpoint.Counted > 0 {
			change.Losses = append(change.Losses, "the new format may not read the records that were counted, "+
				"which would become dead letters; to keep their figures, switch with --from a day that has not begun")
			break
		}
	}
	return err
}
