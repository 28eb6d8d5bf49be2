package sinks

import (
	"embed"
	"io/fs"
	"sync"
	"text/template"
)

// Queries are a package's own templates. They may use those that all share, and the kinds' formulas.
type Queries struct{ files fs.FS }

// NewQueries takes a folder of SQL files.
func NewQueries(files fs.FS) *Queries { return &Queries{files} }

// shared has no templates of its own.
var shared = NewQueries(embed.FS{})

// Statement is a template with its dot. It may be a script, whose statements each end with a semicolon and a line break.
type Statement struct {
	of   *Queries
	name string
	data any
	sent []Sent
}

// Of makes a statement. An error tells of it by the template's name.
func (q *Queries) Of(name string, data any) Statement {
	return Statement{of: q, name: name, data: data}
}

// With sends some tables beside the statement.
func (s Statement) With(sent ...Sent) Statement {
	s.sent = sent
	return s
}

// templates has each package's, bound to one database on first use. They read every replica.
type templates struct {
	layout
	mu    sync.Mutex
	bound map[*Queries]*template.Template
}

func newTemplates(l layout) *templates {
	return &templates{layout: l, bound: map[*Queries]*template.Template{}}
}

func (t *templates) render(s Statement) string { return render(t.of(s.of), s.name, s.data) }

func (t *templates) of(q *Queries) *template.Template {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.bound[q] == nil {
		t.bound[q] = parse(t.bind(parsed(), t.everywhere), readFiles(q.files, "*.sql"))
	}
	return t.bound[q]
}
