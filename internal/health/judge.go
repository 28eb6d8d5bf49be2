package health

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/headcount/headcount/internal/calendar"
)

// usualLag is the least number of records that may wait for a flush with no warning.
const usualLag = 100

// Report is the judgement of some facts.
type Report struct {
	Problems []Problem
	// Lags lacks a metric whose lag is not known.
	Lags map[string]int64
	// Gaps has those that no worker has recorded yet, and then the latest of the others.
	Gaps []Gap
}

// Judge finds what keeps the counting from being whole.
func Judge(f Facts) Report {
	j := judgement{Facts: f, lags: map[string]int64{}, absences: map[absence][]string{}, behind: map[string]standing{},
		missed: map[string]Missed{}}
	for _, metric := range f.Metrics {
		j.examine(metric)
	}
	slices.SortFunc(j.unrecorded, func(a, b Gap) int {
		return cmp.Or(cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.Partition, b.Partition), cmp.Compare(a.FirstOffset, b.FirstOffset))
	})
	return Report{
		Problems: slices.Concat(j.ofServers(), j.ofHeld(), j.ofAbsences(), j.ofGaps(j.missed), j.ofLag(), j.ofStalls(),
			j.ofGaps(f.Missed)),
		Lags: j.lags,
		Gaps: slices.Concat(j.unrecorded, f.Gaps),
	}
}

type judgement struct {
	Facts
	lags       map[string]int64
	absences   map[absence][]string // the metrics that have each
	behind     map[string]standing  // by metric, over its sources
	held       []string
	unrecorded []Gap
	missed     map[string]Missed // by those gaps
}

// absence is a source that no worker counts for a metric.
type absence struct {
	topic   string
	unknown bool // Kafka was not asked
	fails   bool
}

func (j *judgement) examine(metric string) {
	var sum standing
	known, stranded := false, false
	for _, source := range j.sourcesOf(metric) {
		st := source.standingOf(metric, j.Now)
		known = known || source.Logs != nil || st.counted
		sum.events += st.events
		sum.lag += st.lag
		sum.waiting += st.waiting
		sum.overdue += st.overdue
		sum.patience = max(sum.patience, st.patience)
		sum.held = sum.held || st.held
		// A drain leaves no worker either, so that alone is no failure.
		abandoned := !st.counted && st.lag > 0 && j.Now.Sub(st.activeAt) > longAbsence
		sum.stalled = sum.stalled || st.stalled && !abandoned
		if !st.counted {
			stranded = stranded || st.waiting > 0
			a := absence{topic: source.Topic, unknown: source.Logs == nil, fails: abandoned}
			j.absences[a] = append(j.absences[a], metric)
		}
		for _, gap := range st.gaps {
			j.addUnrecorded(gap, metric)
		}
	}
	if sum.held {
		j.held = append(j.held, metric)
	}
	if known && j.KafkaError == nil {
		j.lags[metric] = sum.lag
	}
	if stranded || sum.overdue > 0 || sum.waiting > j.usualLag(sum) {
		j.behind[metric] = sum
	}
}

// usualLag is what the mean traffic brings while a record may wait.
func (j *judgement) usualLag(st standing) int64 {
	if j.Days == 0 {
		return usualLag
	}
	perHour := float64(st.events) / float64(24*j.Days)
	return max(usualLag, int64(perHour*st.patience.Hours()))
}

// addUnrecorded passes over a gap that a worker has written, just before its checkpoint.
func (j *judgement) addUnrecorded(gap Gap, metric string) {
	same := func(other Gap) bool {
		return other.Topic == gap.Topic && other.Partition == gap.Partition &&
			other.FirstOffset == gap.FirstOffset && other.Records == gap.Records
	}
	if slices.ContainsFunc(j.Gaps, func(other Gap) bool { return same(other) && slices.Contains(other.Metrics, metric) }) {
		return
	}
	j.missed[metric] = Missed{Records: j.missed[metric].Records + gap.Records}
	i := slices.IndexFunc(j.unrecorded, same)
	if i < 0 {
		i = len(j.unrecorded)
		j.unrecorded = append(j.unrecorded, gap)
	}
	j.unrecorded[i].Metrics = append(j.unrecorded[i].Metrics, metric)
}

func (j *judgement) ofServers() (problems []Problem) {
	if j.KafkaError != nil {
		problems = append(problems, Problem{Kind: "kafka", Brief: "Lag unknown", Fails: true,
			Text: "Kafka cannot be read, so new events may be missing: " + j.KafkaError.Error()})
	}
	troubles := map[string][]string{}
	for _, source := range j.Sources {
		for _, w := range source.Workers {
			if w.alive(j.Now) && w.Trouble != "" {
				troubles[w.Trouble] = append(troubles[w.Trouble], w.Metrics...)
			}
		}
	}
	for _, cause := range slices.Sorted(maps.Keys(troubles)) {
		problems = append(problems, Problem{Kind: "worker", Brief: "A worker is stuck", Metrics: troubles[cause],
			Text: "a worker is not counting, as it " + cause + "; its log says why"})
	}
	return problems
}

func (j *judgement) ofHeld() (problems []Problem) {
	for _, metric := range j.held {
		problems = append(problems, Problem{Kind: "held", Brief: "A metric is held", Metrics: []string{metric}, Fails: true,
			Text: "new events of " + metric + " are not counted, as it cannot read a record; the worker's log names the remedy"})
	}
	return problems
}

func (j *judgement) ofAbsences() (problems []Problem) {
	const brief = "No worker is counting"
	if len(j.Sources) == 0 && len(j.Metrics) > 0 {
		return []Problem{{Kind: "unwatched", Brief: brief,
			Text: "no worker is counting, and none has read a topic yet; start `headcount run`"}}
	}
	for a, metrics := range j.absences {
		p := Problem{Kind: "no-worker", Brief: brief, Metrics: metrics, Fails: a.fails, Text: "no worker is counting"}
		remedy := "start `headcount run`"
		if len(metrics) < len(j.Metrics) {
			p.Text += " " + strings.Join(metrics, ", ")
			remedy += ", or run `headcount metric retire NAME`"
		}
		if len(j.Sources) > 1 {
			p.Text += " from " + a.topic
			remedy += ", or run `headcount source retire TOPIC`"
		}
		if a.fails {
			p.Text += fmt.Sprintf(", and none has for over %.0f minutes", longAbsence.Minutes())
		}
		p.Text += ", so new events are not in the figures"
		if a.unknown {
			p.Kind = "unwatched"
			p.Text += ", and Kafka may have deleted some unread"
		}
		p.Text += "; " + remedy
		problems = append(problems, p)
	}
	slices.SortFunc(problems, func(a, b Problem) int { return cmp.Compare(a.Text, b.Text) })
	return problems
}

func (j *judgement) ofLag() []Problem {
	if len(j.behind) == 0 {
		return nil
	}
	metrics := slices.Sorted(maps.Keys(j.behind))
	var worst standing
	for _, metric := range metrics {
		if st := j.behind[metric]; st.waiting > worst.waiting {
			worst = st
		}
	}
	whose := ""
	if len(metrics) < len(j.Metrics) {
		whose = " of " + strings.Join(metrics, ", ")
	}
	records := english.Plural(int(worst.waiting), "record", "")
	are := english.PluralWord(int(worst.waiting), "is", "are")
	text := fmt.Sprintf("%s in Kafka %s not counted yet, so the figures%s are too low", records, are, whose)
	if worst.overdue > 0 {
		text += fmt.Sprintf("; the oldest has waited for over %.0f seconds", worst.patience.Seconds())
	}
	return []Problem{{Kind: "lag", Brief: records + " behind", Metrics: metrics, Text: text}}
}

// ofStalls is for workers that seem well, or keep starting again, and yet store nothing.
func (j *judgement) ofStalls() []Problem {
	var metrics []string
	for _, metric := range j.Metrics {
		if st := j.behind[metric]; st.stalled && !st.held {
			metrics = append(metrics, metric)
		}
	}
	if len(metrics) == 0 {
		return nil
	}
	text := fmt.Sprintf("a worker has seen records of %s, but nothing of their partition was stored for over %.0f minutes; "+
		"see `headcount status --partitions`, and the workers' logs", strings.Join(metrics, ", "), longAbsence.Minutes())
	return []Problem{{Kind: "stall", Brief: "Counting stands still", Metrics: metrics, Fails: true, Text: text}}
}

// ofGaps has a problem for the metrics that have missed as much. A gap's records were sent before it was noticed, but nothing says when.
func (j *judgement) ofGaps(missed map[string]Missed) (problems []Problem) {
	for _, metric := range j.Metrics {
		m := missed[metric]
		if m.Records == 0 {
			continue
		}
		deleted := fmt.Sprintf("Kafka deleted %s before %s read",
			english.Plural(int(m.Records), "record", ""), english.PluralWord(int(m.Records), "it was", "they were"))
		p := Problem{Kind: "new-gap", Brief: "Records were missed", Text: deleted + ", so this gap leaves figures too low for good"}
		if !m.NoticedAt.IsZero() {
			noticed := m.NoticedAt.UTC().Format(time.DateTime)
			p = Problem{Kind: "gap", Days: UpTo(m.NoticedAt),
				Text: fmt.Sprintf("%s, so this gap may leave figures up to %s UTC too low", deleted, noticed)}
		}
		i := slices.IndexFunc(problems, func(other Problem) bool { return other.Text == p.Text })
		if i < 0 {
			i = len(problems)
			problems = append(problems, p)
		}
		problems[i].Metrics = append(problems[i].Metrics, metric)
	}
	return problems
}

// UpTo returns the days that a record may be of, if it was sent before some time.
func UpTo(t time.Time) calendar.Span { return calendar.Span{To: calendar.LastBegun(t)} }
