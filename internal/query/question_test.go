package query

import (
	"io"
	"log/slog"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/internal/calendar"
	"github.com/headcount/headcount/internal/registry"
	"github.com/headcount/headcount/internal/table"
	"github.com/headcount/headcount/sinks"
	"github.com/headcount/headcount/test/testrig"
)

func TestMain(m *testing.M) { testrig.Main(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// emptyDatabase has, for each question, its default metric and no rows.
func emptyDatabase(t *testing.T) (*DB, *config.Config) {
	cfg, err := config.Load("", map[string]any{"clickhouse.dsn": testrig.ClickHouse(t)})
	must(t, err)
	store, err := sinks.Connect(cfg.ClickHouse)
	must(t, err)
	defer store.Close()
	must(t, store.Migrate(t.Context()))
	for _, q := range All {
		seen, err := registry.Read(t.Context(), store)
		must(t, err)
		if q.Metric != "" && !seen.Knows(q.Metric) {
			must(t, registry.Define(t.Context(), store, seen, config.Metric{Name: q.Metric, Kind: q.Kinds[0]}, nil, nil))
		}
	}
	db, err := Open(cfg.ClickHouse)
	must(t, err)
	t.Cleanup(func() { _ = db.Close() })
	return db, cfg
}

// variations has the least that a question needs, and then that with each switch or optional argument.
func variations(q *Question) []Values {
	least := Values{}
	var extras []Values
	for _, p := range q.Params {
		switch {
		case p.Syntax == Argument:
			least[p.Name] = "a"
		case p.Syntax == Arguments:
			least[p.Name] = []string{"a", "b"}
		case p.Syntax == OptionalArgument:
			extras = append(extras, Values{p.Name: "a"})
		case reflect.TypeOf(p.Default).Kind() == reflect.Bool:
			extras = append(extras, Values{p.Name: true})
		}
	}
	for _, extra := range extras {
		maps.Copy(extra, least)
	}
	return append(extras, least)
}

// A new question is tested here with no more work.
func TestEachQuestionGivesTheColumnsThatItDeclares(t *testing.T) {
	db, cfg := emptyDatabase(t)
	for _, q := range All {
		var seen []string
		for _, given := range variations(q) {
			var out answer
			request := Request{Given: given, Days: calendar.Choice{Month: "2024-03"}, Config: cfg, Log: slog.New(slog.DiscardHandler)}
			a := db.newAsked(q, request) // AnswerAndWarn would read the health each time
			must(t, a.check(t.Context()))
			if err := a.answer(t.Context(), &out); err != nil {
				t.Errorf("%s %v: %v", q.Name, given, err)
			}
			seen = append(seen, out.Columns...)
		}
		for _, c := range q.Columns {
			if !slices.Contains(seen, c.Name) {
				t.Errorf("no answer of %s has the column %s", q.Name, c.Name)
			}
		}
	}

	wrong := &Question{Name: "wrong", SQL: "SELECT 1.5 AS n", Columns: []Column{{"n", Integer}}}
	err := db.AnswerAndWarn(t.Context(), wrong, Request{}, table.NewWriter(io.Discard, "csv"))
	if err == nil || !strings.Contains(err.Error(), "column n of type number") {
		t.Errorf("a column of another type: %v", err)
	}
}

type answer struct{ table.Table }

func (*answer) Close() error { return nil }
