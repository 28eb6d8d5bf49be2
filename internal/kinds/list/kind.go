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

// An item's id has the role of a member if it has no author, and else that of an item. The column latest has its version and its author.
const findIDs kind.SQL = `
SELECT id, {{template "in its role"}}, {{template "as of its version" "latest.1"}}
FROM {{local "items"}}
ARRAY JOIN [key, member, latest.2] AS id, [0, if(latest.2 = '', 1, 2), 3] AS found_role`

const eraseIDs kind.SQL = `
DELETE WHERE {{template "version is covered" dict "Version" "latest.1" "Of" .}} AND (
    {{template "key is erased" .}}
    OR if(latest.2 = '', {{template "revision is among" .Members}}, {{template "revision is among" .Items}})
        AND {{template "is erased" dict "Text" "member" "Of" .}}
    OR {{template "revision is among" .Authors}} AND {{template "is erased" dict "Text" "latest.2" "Of" .}}
)`
