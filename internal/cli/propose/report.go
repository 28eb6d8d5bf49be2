package propose

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/internal/cli/dryrun"
)

// trial is what a worker with some settings makes of the sample.
type trial struct {
	*dryrun.Run
	cfg *config.Config

	records, tombstones int
}

func try(text string, load Loader, opened []record) (t trial, err error) {
	proposed, err := parse(text)
	if err != nil {
		return t, err
	}
	if t.cfg, err = load(proposed); err != nil {
		return t, err
	}
	if t.Run, err = dryrun.New(t.cfg, false); err != nil {
		return t, err
	}
	for _, r := range opened {
		t.AddFetched(r.Record, r.schema, r.json)
	}
	t.records = len(opened)
	t.tombstones = len(where(opened, func(r record) bool { return len(r.Value) == 0 }))
	return t, nil
}

func (t trial) events() int { return t.Counted + t.Ignored + t.Rejected }

// report puts above the settings what they count.
func (g *guesser) report(text string, t trial, failure error) Proposal {
	var head strings.Builder
	say := func(format string, args ...any) { head.WriteString(comment("", fmt.Sprintf(format, args...))) }
	say("Proposed by `headcount init` from %d of the newest records in %s.", t.records, strings.Join(g.cfg.Kafka.Topics, ", "))
	if g.example.file != "" {
		say("They look like %s, so the settings follow examples/formats/%s.", g.example.title, g.example.file)
	}
	say("Check each guess. Where init cannot tell, the key is commented out.")
	head.WriteString("#\n")
	share := fmt.Sprintf("These settings count %s of the sample's %d events: %d counted, %d ignored, %d rejected.",
		percent(t.Counted, t.events()), t.events(), t.Counted, t.Ignored, t.Rejected)
	say("%s", share)
	for _, line := range g.details(t) {
		say("%s", line)
	}
	summary := share + "\n"
	if failure != nil {
		missing := fmt.Sprintf("Some partitions are missing from the sample: %v", failure)
		say("%s", missing)
		summary += missing + "\n"
	}
	var open []string
	for _, one := range where(g.out, func(one setting) bool { return one.open }) {
		open = append(open, one.key)
	}
	if open != nil {
		summary += "Commented out, for you to fill in: " + strings.Join(open, ", ") + ".\n"
	}
	return Proposal{YAML: head.String() + text, Summary: summary}
}

// details say where the events went.
func (g *guesser) details(t trial) (lines []string) {
	var counted []string
	byMetric := t.ByMetric()
	for _, metric := range slices.Sorted(maps.Keys(byMetric)) {
		counted = append(counted, fmt.Sprint(metric, " ", byMetric[metric]))
	}
	if counted != nil {
		lines = append(lines, "Events counted by each metric: "+strings.Join(counted, ", ")+".")
	}
	if t.Repeats > 0 {
		lines = append(lines, fmt.Sprintf("Ignored as repeats: %d.", t.Repeats))
	}
	unread := g.tally(g.events, g.out.list("fields.type"))
	for _, m := range t.cfg.Metrics {
		maps.DeleteFunc(unread, func(name string, _ int) bool {
			return slices.Contains(slices.Concat(m.Types, m.RemoveTypes), fold(name))
		})
	}
	if len(unread) > 0 {
		lines = append(lines, "Types that no metric reads: "+commonest(unread, len(g.events))+".")
	}
	if t.tombstones > 0 {
		lines = append(lines, fmt.Sprintf("Ignored as they have no value: %d records.", t.tombstones))
	}
	explained := t.Repeats + t.tombstones
	for _, events := range unread {
		explained += events
	}
	if t.Ignored > explained && t.cfg.Input.Ignore != nil {
		lines = append(lines, "The rules under ignore leave out some events.")
	}
	const mostReasons = 5
	reasons := t.ByReason()
	for _, reason := range byCount(reasons)[:min(len(reasons), mostReasons)] {
		lines = append(lines, fmt.Sprintf("Rejected, %d: %.300s.", reasons[reason], reason))
	}
	return lines
}

// commonest lists names of types, each with its share of the events.
func commonest(counts map[string]int, events int) string {
	const mostNames = 12
	var items []string
	names := byCount(printableTypes(counts))
	for _, name := range names[:min(len(names), mostNames)] {
		items = append(items, fmt.Sprintf("%s (%s)", flow(name), percent(counts[name], events)))
	}
	if len(counts) > len(items) {
		items = append(items, fmt.Sprintf("%d not shown", len(counts)-len(items)))
	}
	return strings.Join(items, ", ")
}

func byCount(counts map[string]int) []string {
	return slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) })
}

// percent says 0% only of none, and 100% only of all.
func percent(part, whole int) string {
	if part > 0 && 100*part < whole {
		return "under 1%"
	}
	return fmt.Sprintf("%d%%", 100*part/max(whole, 1))
}
