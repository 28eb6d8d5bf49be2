package dryrun

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/internal/cli/producer"
	"github.com/headcount/headcount/internal/cli/records"
	"github.com/headcount/headcount/internal/table"
	"github.com/headcount/headcount/test/testrig"
)

func TestMain(m *testing.M) { testrig.Main(m) }

type settings = map[string]any

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func check(t *testing.T, s settings, lines ...string) *Run {
	cfg, err := config.Load("", s)
	must(t, err)
	run, err := New(cfg, true)
	must(t, err)
	for i, line := range lines {
		run.Add("f", i+1, records.Made{Record: producer.Record{Topic: "events", Value: []byte(line)}, Event: []byte(line)})
	}
	return run
}

func shows(t *testing.T, got table.Table, want ...string) {
	t.Helper()
	var rows []string
	for _, row := range got.Rows {
		rows = append(rows, fmt.Sprint(row))
	}
	equal(t, rows, want)
}

func TestDaysAndEvents(t *testing.T) {
	run := check(t, settings{"metrics.likes.scale": 2, "metrics.likes.by": "shade"},
		`{"type":"like","item":"a","count":2.5,"ts":"2024-03-07","shade":"red"}`,
		`{"type":"unlike","item":"b","count":1,"ts":"2024-03-07"}`,
		`{"type":"check_in","user":7,"site":"s","ts":"2024-03-08"}`)
	shows(t, run.Days(), "[attendance s 2024-03-08 1 0 1 0]", "[likes  2024-03-07 2 2 0 1.50]")
	shows(t, run.Events, "[likes  2024-03-07T00:00:00Z a  2.50 shade=red]", "[likes  2024-03-07T00:00:00Z b  -1.00 shade=]",
		"[attendance s 2024-03-08T00:00:00Z  7 1 ]")
	equal(t, run.ByMetric(), map[string]int{"attendance": 1, "likes": 2})
}

func TestAnEventWithSeveralKeysShowsUnderEach(t *testing.T) {
	run := check(t, nil, `{"type":"like","item":["a","b"],"ts":"2024-03-07"}`)
	shows(t, run.Days(), "[likes  2024-03-07 1 2 0 1]")
	shows(t, run.Events, "[likes  2024-03-07T00:00:00Z a  1]", "[likes  2024-03-07T00:00:00Z b  1]")
}

func TestIgnoredEventsGoByType(t *testing.T) {
	run := check(t, nil, `{"type":"buy"}`, `{"type":"buy"}`, `[{"type":"buy"},{"type":"like","item":1}]`)
	shows(t, run.Types(), "[(in a record of several) 1]", "[buy 2]")
	equal(t, []int{run.Counted, run.Ignored, run.Rejected}, []int{1, 3, 0})
}

func TestRejectionsGoByReasonWithAFewExamples(t *testing.T) {
	lines := []string{`[{"type":"like","item":1},{"type":"like"}]`, strings.Repeat(" ", producer.MaxValueBytes+1)}
	for indent := range examplesPerReason + 5 {
		lines = append(lines, `{"a":`+strings.Repeat(" ", indent)+`01}`)
	}
	run := check(t, nil, lines...)
	equal(t, run.ByReason(), map[string]int{
		"item is missing or empty": 1, producer.ErrTooLarge.Error(): 1, "invalid JSON": examplesPerReason + 5})
	equal(t, len(run.Rejections.Rows), 2+examplesPerReason)
	equal(t, run.Rejections.Rows[0], []any{"f", 1, "event 2: item is missing or empty"})
}

func TestChoices(t *testing.T) {
	run := check(t, settings{"metrics.likes.where": "count > 1"}, `{"type":"like","item":1,"count":2}`,
		`{"type":"like","item":1,"count":1}`, `{"type":"like","item":1,"count":0}`, `{"type":"like","count":2}`, `{"type":"buy"}`)
	shows(t, run.Choices(), "[likes count > 1 1 2 1]")
}

func TestDoubts(t *testing.T) {
	const dated = `{"type":"like","item":1,"ts":"2024-03-07","shade":"red","n":1}`
	for _, c := range []struct {
		settings   settings
		line, want string
	}{
		{settings{"metrics.likes.by": "shade", "metrics.views.by": "unseen", "dedupe.id": "n"}, dated, ""},
		{nil, `{"type":"like","item":1}`, "set fields.ts"},
		{settings{"ts_tolerance": "1d"}, dated, "ts_tolerance rules out"},
		{nil, `{"type":"like","item":1,"ts":19789}`, "needs ts_unit"},
		{settings{"dedupe.id": "m"}, dated, "dedupe.id: no event has"},
		{settings{"metrics.likes.by": "shade,shape"}, dated, "metrics.likes.by: no event has the field shape"},
		{settings{"metrics.likes.where": `shape != "x"`}, dated, "metrics.likes.where: no event has the field shape"},
	} {
		doubts := check(t, c.settings, c.line).Doubts()
		if len(doubts) != min(1, len(c.want)) || !strings.Contains(strings.Join(doubts, ""), c.want) {
			t.Errorf("%s with %v: got %q, want %q", c.line, c.settings, doubts, c.want)
		}
	}
}
