package query

import (
	"context"
	"embed"
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/template"

	"github.com/ClickHouse/clickhouse-go/v2"

	"github.com/headcount/headcount/internal/base/calendar"
	"github.com/headcount/headcount/internal/base/table"
)

//go:embed sql
var sqlFiles embed.FS

var questions = template.Must(template.ParseFS(sqlFiles, "sql/*.sql"))

// Args are a question's own parameters. Like a Scope's, they are bound, never pasted into SQL.
type Args map[string]any

// Scope is what a question is about.
type Scope struct {
	Metric, Site string
	calendar.Span
	// Quick takes a day from its rollup if it has one that was made after it ended. Late events then
	// show after the next rollup. Otherwise only days past retention come from rollups.
	Quick bool
}

// Ask runs a template of the sql folder.
func (db *DB) Ask(ctx context.Context, question string, s Scope, args Args) (t table.Table, err error) {
	err = db.Stream(ctx, &t, question, s, args)
	return t, err
}

// Stream is Ask for an answer of any length.
func (db *DB) Stream(ctx context.Context, out Rows, question string, s Scope, args Args) error {
	all := Args{"metric": s.Metric, "site": s.Site, "from": s.From.String(), "to": s.To.String(), "quick": s.Quick}
	maps.Copy(all, args)
	var sql strings.Builder
	if err := questions.ExecuteTemplate(&sql, question, all); err != nil {
		return err
	}
	var named []any
	for name, value := range all {
		named = append(named, clickhouse.Named(name, value))
	}
	return db.stream(ctx, out, sql.String(), named)
}

// Metrics returns the stored metrics of some kinds, sorted.
func (db *DB) Metrics(ctx context.Context, kinds ...string) ([]string, error) {
	t, err := db.Select(ctx, "SELECT metric FROM metrics WHERE has(@kinds, kind) ORDER BY metric", clickhouse.Named("kinds", kinds))
	names := []string{}
	for _, row := range t.Rows {
		names = append(names, row[0].(string))
	}
	return names, err
}

// CheckMetric refuses a metric that the views would answer for with no rows.
func (db *DB) CheckMetric(ctx context.Context, name string, kinds ...string) error {
	names, err := db.Metrics(ctx, kinds...)
	switch {
	case err != nil || slices.Contains(names, name):
		return err
	case len(names) == 0:
		return fmt.Errorf("no %s metric is stored; has a worker run on this database?", strings.Join(kinds, " or "))
	}
	return fmt.Errorf("%q is not a stored %s metric; there are: %s", name, strings.Join(kinds, " or "), strings.Join(names, ", "))
}

// Dates is days as a question's parameter.
func Dates(days []calendar.Day) []string {
	dates := make([]string, len(days))
	for i, day := range days {
		dates[i] = day.String()
	}
	return dates
}
