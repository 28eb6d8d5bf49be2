package e2e

import (
	"regexp"
	"slices"
	"testing"

	"github.com/headcount/headcount/test/testrig"
	"github.com/headcount/headcount/test/testrig/registry"
)

// ofTheState matches the queries that show every row of the state.
var ofTheState = regexp.MustCompile(`^SELECT .* FROM (daily_\w+\(.*quick = false\)|` +
	`(breakdown_\w+|metric_(uniques|members|error)|set_members|list_items)\()`)

func TestLongReplayAgreesWithAReleasedDatabase(t *testing.T) {
	testrig.Long(t)
	t.Parallel()
	eachRelease(t, func(t *testing.T, f fixture) {
		s := f.site()
		s.run("migrate")
		figures := only(f.answers(), ofTheState)
		// To a replay, the events of sealed days are late. A reason now goes on to say if its record is no text.
		const letters = "SELECT partition, offset, event, splitByString('; the record is not text', reason)[1], arraySort(metrics) " +
			"FROM dead_letters WHERE reason NOT LIKE '%retention%'"
		figures[letters] = s.inquire(letters)
		hasNoTrace := func() {
			t.Helper()
			if found := testrig.Traces(t, s.dsn, goneForGood...); found != nil {
				t.Errorf("erased ids came back: %q", found)
			}
		}

		s.replay()
		s.stillAnswers(figures)
		hasNoTrace()

		// Stored rows would hide what a replay leaves out.
		const state = "SELECT table FROM system.columns WHERE database = currentDatabase() AND name = 'site' AND table NOT LIKE 'rollup%'"
		tables := s.tables()
		for _, table := range s.inquire(state) {
			if slices.Contains(tables, table) && table != "rankings" {
				s.post("ALTER TABLE "+table+" DELETE WHERE site != 'redis' SETTINGS mutations_sync = 1", nil)
			}
		}
		s.replay()
		s.stillAnswers(figures)

		if f.hasTheLaterPart() {
			// A revision with a newer reader asks for the schemas again. A new registry gives them the same ids.
			address := registry.Start(t)
			s.set("schema_registry.url", address)
			s.sendWithSchemas(address)
			// That release's corrected copies do not carry their originals.
			contains(t, s.run("metric", "update", "prices", "--from=2024-02-01", "--dry-run"), "counted beside its copy")
			s.run("metric", "rebuild", "spenders", "--force")
			s.run("metric", "update", "guests", "owners", "--from=2024-02-01", "--force")
			s.drain()
			s.want("SELECT key, score FROM metric_scores(metric = 'spenders') WHERE day = '2024-02-27' AND key != ''",
				"ann|150", "4200|250", "00000001-aaaa-4000-8000-000000000000|350")
			hasNoTrace()
		}
	})
}
