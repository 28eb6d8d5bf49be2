package sinks

import (
	"embed"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"
	"text/template"

	"github.com/headcount/headcount/internal/calendar"
	"github.com/headcount/headcount/internal/kinds"
	"github.com/headcount/headcount/internal/kinds/kind"
)

//go:embed sql
var files embed.FS

// sources has the text of the shared templates and of the kinds', by the files' paths.
var sources = func() map[string]string {
	all := map[string]string{}
	add := func(folder string, from fs.FS, pattern string) {
		for name, text := range readFiles(from, pattern) {
			all[path.Join(folder, name)] = text
		}
	}
	add("", files, "sql/*.sql")
	add("", files, "sql/*/*.sql")
	for _, k := range kinds.All {
		add("kinds/"+k.Name, k.Files, "*.sql")
	}
	return all
}()

func readFiles(from fs.FS, pattern string) map[string]string {
	all := map[string]string{}
	names, _ := fs.Glob(from, pattern) // the patterns are constants
	for _, name := range names {
		text, _ := fs.ReadFile(from, name) // and the files are compiled in
		all[name] = string(text)
	}
	return all
}

// glob lists the sources that match each pattern in turn.
func glob(patterns ...string) (names []string) {
	for _, pattern := range patterns {
		for _, name := range slices.Sorted(maps.Keys(sources)) {
			if matches, _ := path.Match(pattern, name); matches {
				names = append(names, name)
			}
		}
	}
	return names
}

// migrations lists the files by their numbers. The first is version 1. A kind may bring its own.
var migrations = slices.SortedFunc(slices.Values(glob("sql/migrations/*.sql", "kinds/*/[0-9]*.sql")),
	func(a, b string) int { return strings.Compare(path.Base(a), path.Base(b)) })

// viewFiles has the shared views first, as those of a kind read them.
var viewFiles = glob("sql/views/*.sql", "kinds/*/views.sql")

var parsed = sync.OnceValue(func() *template.Template {
	return parse(layout{}.bind(template.New(""), nil), sources)
})

func parse(into *template.Template, texts map[string]string) *template.Template {
	for name, text := range texts {
		template.Must(into.New(name).Parse(text))
	}
	return into
}

// bind returns a copy of some templates, for a database. From says how they read a table: by name, or everywhere.
func (l layout) bind(unbound *template.Template, from func(table string) string) *template.Template {
	t := template.Must(unbound.Clone())
	return t.Funcs(template.FuncMap{
		// Where tables are, and how they are made.
		"from": from, "name": l.name, "local": l.local, "alias": l.alias,
		"engine": l.engine, "durable": l.durable, "distribute": l.distribute,
		"hasRatios": func() bool { return l.hasRatios },
		"untidy":    func(string) bool { return false }, // but in SentQueries; see sql/spelling.sql

		// The kinds' tables, by name, and their columns in the rollups.
		"undatedTables": tableNames((*kind.Table).Undated), "dailyTables": tableNames((*kind.Table).Daily),
		"wholeDayTables": tableNames((*kind.Table).WholeDays), "cellTables": tableNames((*kind.Table).HasCells),
		"memberTables":   tableNames(holdsMembers),
		"rolledUpTables": rolledUpTables, "figures": func() []kind.Figure { return kind.FiguresOf(rolledUpTables()) },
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
		"offset": func(position string) string { return fmt.Sprintf("toInt64(bitAnd(%s, %d))", position, OffsetMask) },

		// What text/template lacks.
		"include": func(name string, data any) string { return render(t, name, data) },
		"expand":  func(text kind.SQL, data any) string { return expand(t, text, data) },
		"has":     slices.Contains[[]string],
		"words":   strings.Fields,
		"concat":  slices.Concat[[]string],
		"dict":    dict,
	})
}

func tableNames(wanted func(*kind.Table) bool) func() []string {
	return func() (names []string) {
		for _, t := range kinds.Tables(wanted) {
			names = append(names, t.Name)
		}
		return names
	}
}

func rolledUpTables() []*kind.Table { return kinds.Tables((*kind.Table).WholeDays) }

// holdsMembers reports whether a table has the members of whole days, or their sketches.
func holdsMembers(t *kind.Table) bool { return t.WholeDays() && !t.HasTotals() }

func sqlText(text string) string { return Quote(text, "'") }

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

func expand(t *template.Template, text kind.SQL, data any) string {
	own := parse(template.Must(t.Clone()), map[string]string{"expanded": string(text)})
	return render(own, "expanded", data)
}
