package sinks_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/headcount/headcount/internal/calendar"
	"github.com/headcount/headcount/internal/erasure"
	"github.com/headcount/headcount/internal/kinds"
	"github.com/headcount/headcount/internal/kinds/kind"
	"github.com/headcount/headcount/internal/metric"
	"github.com/headcount/headcount/test/testrig"
	"github.com/headcount/headcount/test/testrig/inprocess"
)

// probeOf is the settings of a metric that uses all of a kind. Each field has the name of its setting.
func probeOf(k *kind.Kind) map[string]any {
	probe := map[string]any{"kind": k.Name, "types": []string{"probe"}, "key": "key"}
	for _, setting := range k.Needs {
		probe[setting] = setting
	}
	for setting, value := range map[string]any{"by": []string{"place"}, "every": "1h", "audit_sample": 1, "author": "author"} {
		if k.Has(setting) {
			probe[setting] = value
		}
	}
	return probe
}

// sendProbes has an event for each pair of ids. One is its key, and the other is in every other field but the amount.
func sendProbes(s *inprocess.Site, ids ...string) {
	for _, key := range ids {
		for _, id := range ids {
			event := map[string]any{}
			for _, k := range kinds.All {
				for _, setting := range k.Needs {
					event[setting] = id
				}
			}
			maps.Copy(event, map[string]any{"type": "probe", "ts": "2024-02-01T10:00:00Z", "key": key,
				"place": id, "author": id, "amount": 5})
			s.Send(metric.JSON(event))
		}
	}
}

// This takes a metric of each kind through all that runs its descriptor's SQL. So a new kind needs no test of its wiring.
func TestEachKindIsStoredRolledUpErasedAndSealed(t *testing.T) {
	probes := map[string]any{}
	for _, k := range kinds.All {
		probes["probe_"+k.Name] = probeOf(k)
	}
	s := inprocess.Own(t).WithFile(metric.JSON(map[string]any{"metrics": probes}))
	// eachTable holds a query against an answer. It fills in the table's name, and the id of the kind's metric.
	eachTable := func(wanted func(*kind.Table) bool, sql, want string) {
		t.Helper()
		for _, k := range kinds.All {
			for _, series := range slices.Concat(k.Series, k.Cells) {
				if wanted(series.Table) {
					names := strings.NewReplacer("TABLE", series.Table.Name, "METRIC", fmt.Sprint(s.Stream("probe_"+k.Name).Metric))
					s.Expect(names.Replace(sql), want)
				}
			}
		}
	}
	every := func(*kind.Table) bool { return true }
	const hasRows = "SELECT count() > 0 FROM TABLE WHERE metric_id = METRIC"

	// Integers and other ids are stored apart.
	erased := []string{"9876543210987654321", "gone@example.com"}
	sendProbes(s, append(erased, "7", "stays")...)
	s.Drain()
	s.RunJob(calendar.Choice{})
	for _, k := range kinds.All {
		for _, figure := range kind.FiguresOf(k.Tables()) {
			const filled = "SELECT countIf(%s != defaultValueOfTypeName('%s')) > 0 FROM rollups WHERE metric_id = %d"
			s.Expect(fmt.Sprintf(filled, figure.Name, figure.Type, s.Stream("probe_"+k.Name).Metric), "[[1]]")
		}
	}

	_, err := erasure.Eraser(s.Planner()).Erase(t.Context(), erasure.Request{IDs: erased})
	s.Must(err)
	eachTable(every, "SELECT count() > 0 FROM system.mutations WHERE database = currentDatabase() AND table = 'TABLE'", "[[1]]")
	eachTable(every, hasRows, "[[1]]") // also what only takes the place of erased members
	if found := testrig.Traces(t, s.DSN, erased...); found != nil {
		t.Errorf("after the erasure: %q", found)
	}

	// Now it is a worker that fills every table.
	for _, table := range kinds.Tables(every) {
		s.Exec("TRUNCATE TABLE " + table.Name)
	}
	s.Replay()
	eachTable(every, hasRows, "[[1]]")
	sendProbes(s, "stays")
	s.Drain()
	const restored = "SELECT max(score) > 1 FROM TABLE WHERE metric_id = METRIC AND key = 'stays' " +
		"AND as_of = (SELECT max(as_of) FROM TABLE)"
	eachTable((*kind.Table).HasTotals, restored, "[[1]]")

	s.Retain("2024-03-01")
	eachTable((*kind.Table).Daily, hasRows, "[[0]]")
	eachTable((*kind.Table).HasCells, "SELECT count() > 0 FROM rollup_cells WHERE metric_id = METRIC", "[[1]]")
	s.Expect("SELECT count() FROM dead_letters", "[[0]]")
}
