package sinks

import (
	"embed"
	"fmt"
	"io/fs"
	"path"
	"strings"
	"text/template"

	"github.com/headcount/headcount/internal/base/calendar"
)

//go:embed sql
var sqlFiles embed.FS

// layout is where the tables are. On a cluster, X is a Distributed table over each node's X_local.
type layout struct {
	database, cluster string
	replicated        bool
}

func (l layout) String() string {
	if l.cluster == "" {
		return "no clickhouse.cluster"
	}
	return fmt.Sprintf("clickhouse.cluster: %s and clickhouse.replicated: %t", l.cluster, l.replicated)
}

func quote(text, mark string) string {
	return mark + strings.NewReplacer(`\`, `\\`, mark, `\`+mark).Replace(text) + mark
}

func (l layout) name(table string) string { return quote(l.database, "`") + "." + table }

func (l layout) local(table string) string {
	if l.cluster != "" {
		table += "_local"
	}
	return l.name(table)
}

// everywhere reads every replica. Rows can be repeated, so their union is right, and it is never stale.
func (l layout) everywhere(table string) string {
	if l.cluster == "" {
		return l.name(table)
	}
	return fmt.Sprintf("clusterAllReplicas(%s, %s)", quote(l.cluster, "'"), l.local(table))
}

func (l layout) engine(family string, args ...string) string {
	if l.replicated {
		family, args = "Replicated"+family, append([]string{"'/clickhouse/tables/{shard}/{database}/{table}'", "'{replica}'"}, args...)
	}
	return family + "(" + strings.Join(args, ", ") + ")"
}

func (l layout) durable() string {
	// Deduplication would swallow a row that is sent again after it was deleted.
	return "fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1, replicated_deduplication_window = 0"
}

func (l layout) distribute(table, shardKey string) string {
	if l.cluster == "" {
		return ""
	}
	return fmt.Sprintf("CREATE TABLE IF NOT EXISTS %s AS %s ENGINE = Distributed(%s, %s, %s_local, %s)",
		l.name(table), l.local(table), quote(l.cluster, "'"), quote(l.database, "'"), table, shardKey)
}

// templates parses the SQL files. from says how they read a table: by name, or everywhere.
func (l layout) templates(from func(table string) string) *template.Template {
	t := template.New("")
	return template.Must(t.Funcs(template.FuncMap{
		"include": func(name string, data any) string { return render(t, name, data) },
		"from":    from, "name": l.name, "local": l.local, "engine": l.engine, "durable": l.durable, "distribute": l.distribute,
		"offset": func(position string) string {
			return fmt.Sprintf("toInt64(bitAnd(%s, %d))", position, offsetMask)
		},
		"named": l.named, "namedHLL": l.namedHLL, "words": strings.Fields, "sealed": l.sealed, "alias": l.alias,
		"text": func(text string) string { return quote(text, "'") },
		"of":   func(metric string) string { return l.named(metric) + " AND day >= " + l.sealed() },
		"date": func(day uint16) string { return quote(calendar.Day(day).String(), "'") },
		"list": func(numbers any) string { return strings.ReplaceAll(fmt.Sprint(numbers), " ", ",") },
	}).ParseFS(sqlFiles, "sql/*.sql", "sql/*/*.sql"))
}

// named chooses a metric's rows. A rebuilt or dropped one's have another id, so no late writer can bring them back.
func (l layout) named(metric string) string {
	return fmt.Sprintf("metric_id = (SELECT max(metric_id) FROM %s WHERE metric = %s)", l.name("metrics"), metric)
}

// namedHLL chooses no rows for a metric of another kind, whose members would seem to have lost their sketches.
func (l layout) namedHLL(metric string) string { return l.named(metric + " AND kind = 'hll'") }

// alias names a table within a query. ClickHouse would take any fixed word for the database of that name.
func (l layout) alias() string { return quote(l.database+"_rows", "`") }

// sealed is the first day whose state is whole. What is left of earlier ones must not be read.
func (l layout) sealed() string {
	return fmt.Sprintf("(SELECT toDate(toUInt16(max(epoch))) FROM %s WHERE kind = 'retention' AND name = 'sealed')", l.name("registry"))
}

func render(t *template.Template, name string, data any) string {
	var sql strings.Builder
	if err := t.ExecuteTemplate(&sql, name, data); err != nil {
		panic(err) // the templates are compiled in, and the tests run each
	}
	return sql.String()
}

// migrations lists the files in order. The first is version 1.
func migrations() []string { return filesIn("migrations") }

func filesIn(dir string) []string {
	files, _ := fs.Glob(sqlFiles, "sql/"+dir+"/*.sql")
	for i, file := range files {
		files[i] = path.Base(file)
	}
	return files
}
