package sinks

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"text/template"

	"github.com/headcount/headcount/internal/servers/chconn"
)

// settingsClause finds what a view may set for any reader, and a query only for one who is not read-only.
var settingsClause = regexp.MustCompile(`\bSETTINGS \w+ = [\w']+(,\s+\w+ = [\w']+)*`)

// SentQueries is for headcount's own questions, and of no use to other programs.
//
// A view's arguments become part of the statement, which ClickHouse logs, and a view cannot read a table that is sent along.
// So this returns each view's query by its name, in a form that does read such tables, and each lookup's. See sql/sent.sql.
// They find any spelling of the sorts of names that are untidy; see sql/spelling.sql.
func SentQueries(ctx context.Context, conn *chconn.Conn, untidy ...string) (map[string]string, error) {
	l := layout{database: conn.Options.Auth.Database}
	var readOnly bool
	if err := conn.QueryRow(ctx, `
		SELECT toBool(countIf(name = 'readonly' AND value = '1')), toBool(countIf(name = 'max_bytes_ratio_before_external_sort'))
		FROM system.settings`).Scan(&readOnly, &l.hasRatios); err != nil {
		return nil, err
	}
	queries := l.sentQueries(untidy...)
	if readOnly {
		for name, query := range queries {
			queries[name] = settingsClause.ReplaceAllString(query, "")
		}
	}
	return queries, nil
}

// Respelled is for headcount's own questions too. It is the SQL that gives a column of names in their tidy spelling.
func Respelled(column string) string { return render(parsed(), "respelled", column) }

func (l layout) sentQueries(untidy ...string) map[string]string {
	t := l.bind(parsed(), l.name).Funcs(template.FuncMap{"untidy": func(names string) bool { return slices.Contains(untidy, names) }})
	for name, replacement := range templatesUnder(t, "sent: ") {
		template.Must(t.AddParseTree(name, replacement.Tree))
	}
	queries := map[string]string{}
	for name, lookup := range templatesUnder(t, "lookup: ") {
		queries[name] = render(t, lookup.Name(), nil)
	}
	for _, file := range viewFiles {
		for _, statement := range statements(render(t, file, nil)) {
			for _, name := range created(statement) {
				_, queries[name], _ = strings.Cut(statement, l.name(name)+" AS")
			}
		}
	}
	return queries
}

// templatesUnder returns those whose names have a prefix, by the rest of their names.
func templatesUnder(t *template.Template, prefix string) map[string]*template.Template {
	found := map[string]*template.Template{}
	for _, one := range t.Templates() {
		if name, has := strings.CutPrefix(one.Name(), prefix); has {
			found[name] = one
		}
	}
	return found
}
