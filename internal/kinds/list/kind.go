// Package list is the kind that keeps each key's items in order of time, such as comments.
// A row is one event. An item keeps its earliest time, with the author and the text of its highest version.
package list

import (
	"embed"

	"github.com/headcount/headcount/internal/kinds/event"
	"github.com/headcount/headcount/internal/kinds/kind"
)

//go:embed *.sql
var files embed.FS

// Kind describes it.
var Kind = &kind.Kind{
	Name: "list", Needs: []string{"member"}, Takes: []string{"author", "text"},
	Series: []kind.Series{event.Structure.Into(items)},
	Files:  files,
}

var items = kind.NewTable(
	kind.Table{Name: "items", Keyed: kind.ByKey, IDs: kind.IDs{Find: findIDs, Erase: eraseIDs}},
	append(event.Columns(),
		kind.Text("author", func(r *event.Row) string { return r.Author }),
		kind.Text("text", func(r *event.Row) string { return r.Text }))...)
