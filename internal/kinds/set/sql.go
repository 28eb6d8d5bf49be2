package set

import "github.com/headcount/headcount/internal/kinds/kind"

const findIDs kind.SQL = `
SELECT id, {{template "in its role"}}, {{template "as of its version" "version"}}
FROM {{local "memberships"}} ARRAY JOIN [key, member] AS id, [0, 1] AS found_role`

const eraseIDs kind.SQL = `
DELETE WHERE {{template "version is covered" dict "Version" "version" "Of" .}} AND (
    {{template "key is erased" .}}
    OR {{template "revision is among" .Members}} AND {{template "is erased" dict "Text" "member" "Of" .}}
)`
