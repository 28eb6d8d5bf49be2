package sinks

import (
	"embed"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"text/template"

	"github.com/headcount/headcount/internal/calendar"
)

// The folder sql has what all kinds of metric share, and kinds has a folder for each.
//
//go:embed sql kinds
var files embed.FS

func glob(patterns ...string) (all []string) {
	for _, pattern := range patterns {
		found, err := fs.Glob(files, pattern)
		if err != nil {
			panic(err) // the patterns are constants
		}
		all = append(all, found...)
	}
	return all
}

func readFile(name string) string {
	content, err := files.ReadFile(name)
	if err != nil {
		panic(err) // the files are compiled in
	}
	return string(content)
}

// migrations lists the files by their numbers. The first is version 1. A kind may bring its own.
var migrations = slices.SortedFunc(slices.Values(glob("sql/migrations/*.sql", "kinds/*/[0-9]*.sql")),
	func(a, b string) int { return strings.Compare(path.Base(a), path.Base(b)) })

// viewFiles has the shared views first, as those of a kind read them.
var viewFiles = glob("sql/views/*.sql", "kinds/*/views.sql")

// templates parses the SQL files, each under its path. from says how they read a table: by name, or everywhere.
func (l layout) templates(from func(table string) string) *template.Template {
	t := template.New("")
	t.Funcs(template.FuncMap{
		// Where tables are, and how they are made.
		"from": from, "name": l.name, "local": l.local, "alias": l.alias,
		"engine": l.engine, "durable": l.durable, "distribute": l.distribute,
		"hasRatios": func() bool { return l.hasRatios },

		// The tables of the kinds, and the templates that each has.
		"undatedTables": undatedTables, "dailyTables": dailyTables, "wholeDayTables": wholeDayTables,
		"restoredTables": restoredTables, "cellTables": cellTables, "own": own,

		// Conditions. See sql/conditions.sql.
		"asked":       func() string { return render(t, "metric is", "{metric:String}") },
		"metric":      func(name string) string { return render(t, "metric is", sqlText(name)) },
		"askedAtAll":  func() string { return render(t, "revision is of", "{metric:String}") },
		"metricAtAll": func(name string) string { return render(t, "revision is of", sqlText(name)) },
		"where": func(condition string, names ...string) string {
			for _, name := range names {
				condition += " AND " + render(t, name, nil)
			}
			return condition
		},

		// Go's values as SQL.
		"text":   sqlText,
		"date":   func(day uint16) string { return sqlText(calendar.Day(day).String()) },
		"list":   func(numbers any) string { return strings.ReplaceAll(fmt.Sprint(numbers), " ", ",") },
		"offset": func(position string) string { return fmt.Sprintf("toInt64(bitAnd(%s, %d))", position, offsetMask) },

		// What text/template lacks.
		"include": func(name string, data any) string { return render(t, name, data) },
		"defined": func(name string) bool { return t.Lookup(name) != nil },
		"has":     slices.Contains[[]string],
		"words":   strings.Fields,
		"concat":  slices.Concat[[]string],
		"dict":    dict,
	})
	for _, file := range glob("sql/*.sql", "sql/*/*.sql", "kinds/*/*.sql") {
		template.Must(t.New(file).Parse(readFile(file)))
	}
	return t
}

func sqlText(text string) string { return quote(text, "'") }

// dict takes names and values in turn, for a template that needs several.
func dict(pairs ...any) map[string]any {
	all := map[string]any{}
	for pair := range slices.Chunk(pairs, 2) {
		all[pair[0].(string)] = pair[1]
	}
	return all
}

func render(t *template.Template, name string, data any) string {
	var sql strings.Builder
	if err := t.ExecuteTemplate(&sql, name, data); err != nil {
		panic(err) // the templates are compiled in, and the tests run each
	}
	return sql.String()
}
