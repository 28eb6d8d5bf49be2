// Package set is the kind that keeps each key's present members, as SADD and SREM do.
// A row is one event. Its version is its time, partition, position and presence, and a member's highest version wins.
package set

import (
	"embed"

	"github.com/headcount/headcount/internal/kinds/event"
	"github.com/headcount/headcount/internal/kinds/kind"
)

//go:embed *.sql
var files embed.FS

// Kind describes it.
var Kind = &kind.Kind{
	Name: "set", Needs: []string{"member"}, Takes: []string{"remove_types"},
	Series: []kind.Series{event.Structure.Into(memberships)},
	Files:  files,
}

var memberships = kind.NewTable(
	kind.Table{Name: "memberships", Keyed: kind.ByKey, IDs: kind.IDs{Find: findIDs, Erase: eraseIDs}},
	append(event.Columns(), kind.Value("present", func(r *event.Row) bool { return !r.Removed }))...)

const findIDs kind.SQL = `
SELECT id, {{template "in its role"}}, {{template "as of its version" "version"}}
FROM {{local "memberships"}} ARRAY JOIN [key, member] AS id, [0, 1] AS found_role`

const eraseIDs kind.SQL = `
DELETE WHERE {{template "version is covered" dict "Version" "version" "Of" .}} AND (
    {{template "key is erased" .}}
    OR {{template "revision is among" .Members}} AND {{template "is erased" dict "Text" "member" "Of" .}}
)`
