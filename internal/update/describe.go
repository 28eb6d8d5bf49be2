package update

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/headcount/headcount/internal/calendar"
	"github.com/headcount/headcount/internal/format"
	"github.com/headcount/headcount/internal/format/schema"
	"github.com/headcount/headcount/internal/metric"
	"github.com/headcount/headcount/internal/plan"
	"github.com/headcount/headcount/internal/registry"
)

// Summary says in a sentence which days are counted again.
func (c Change) Summary() string {
	why := ""
	if len(c.Differences) > 0 {
		why = " (" + strings.Join(c.Differences, "; ") + ")"
	}
	switch {
	case !c.Daily:
		return fmt.Sprintf("%s has no days: what Kafka holds is read again and added, and nothing is taken away%s.", c.Metric, why)
	case c.From == 0:
		return fmt.Sprintf("%s is counted again for all days%s.", c.Metric, why)
	}
	return fmt.Sprintf("%s is counted again from %v, and earlier days keep their figures%s.", c.Metric, c.From, why)
}

// describeUndone tells of the earlier revisions whose days change in further ways than those of the latest, such as a corrected day's.
func describeUndone(h *registry.History, m metric.Definition, change Change) (notes []string) {
	for _, r := range h.Revisions {
		days, some := h.Claimed(r)
		if !some || days.To < change.From {
			continue
		}
		further := slices.DeleteFunc(changesSince(r, m), func(each string) bool { return slices.Contains(change.Differences, each) })
		if len(further) > 0 {
			days.From = max(days.From, change.From)
			const note = "%s, also %s; a later --from would leave those days"
			notes = append(notes, fmt.Sprintf(note, days.Describe(), strings.Join(further, "; ")))
		}
	}
	return notes
}

// describeSeam says what goes wrong where two definitions meet, if they find an event's day in different ways.
func describeSeam(h *registry.History, m metric.Definition, from calendar.Day) string {
	if from == 0 {
		return ""
	}
	before := h.Owner(from - 1).Definition
	timeSettings := func(m metric.Definition) string {
		return metric.JSON([]any{m.Time.Paths, m.Time.Computed, m.TSTimezone, m.DateOrder, m.TSUnit, m.TSToleranceMillis})
	}
	if timeSettings(before) != timeSettings(m) {
		return fmt.Sprintf("times are now read in another way, so an event that this moves across the start of %v "+
			"is counted twice, or not at all", from)
	}
	if metric.JSON(before.DayZone) != metric.JSON(m.DayZone) {
		return fmt.Sprintf("day_zone has changed, so an event that this moves across the start of %v is counted twice, or not at all", from)
	}
	old, rule := before.Rule(), m.Rule()
	sites := slices.AppendSeq(slices.AppendSeq([]string{""}, maps.Keys(old.Sites)), maps.Keys(rule.Sites))
	slices.Sort(sites)
	var shifts []string
	for _, site := range slices.Compact(sites) {
		if was, is := old.Start(from, site), rule.Start(from, site); !was.Equal(is) {
			shifts = append(shifts, describeShift(site, was, is))
		}
	}
	if shifts == nil {
		return ""
	}
	return "days now begin at another hour, so " + plan.ListSites(shifts)
}

func describeShift(site string, was, is time.Time) string {
	events, outcome := "events", "counted twice"
	if site != "" {
		events = fmt.Sprintf("events of %q", site)
	}
	if was.Before(is) {
		was, is, outcome = is, was, "not counted"
	}
	const moment = "2006-01-02 15:04"
	return fmt.Sprintf("%s from %s to %s UTC are %s", events, is.Format(moment), was.Format(moment), outcome)
}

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
	if len(unreadable) == 0 || change.From > change.settings.Rule().Days(time.Now()).To {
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
