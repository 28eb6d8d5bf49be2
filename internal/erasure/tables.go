package erasure

import (
	"slices"

	"github.com/headcount/headcount/internal/kinds"
	"github.com/headcount/headcount/internal/kinds/kind"
)

// The tables that no kind owns, in a kind's terms. Their keys are not dealt with as those of days are.
var (
	labels  = &kind.Table{Name: kind.Labels.Name, Keyed: kind.ByKey, IDs: kind.IDs{Find: idsInLabels, Erase: eraseFromLabels}}
	rollups = kind.IDs{Find: idsInRollups, Erase: eraseFromRollups}
	// derivedTables are searched after the state, as a rollup may copy from that meanwhile.
	derivedTables = []*kind.Table{
		{Name: "rollups", Keyed: kind.ByKey, IDs: rollups},
		{Name: "rollup_cells", Keyed: kind.ByKey, IDs: rollups},
		{Name: "rankings", Keyed: kind.ByKey, IDs: kind.IDs{Find: idsInRankings, Erase: eraseFromRankings}},
	}
	// stateTables starts with the labels, whose sites only their cells tell.
	stateTables = slices.Concat([]*kind.Table{labels}, kinds.Tables((*kind.Table).Daily), kinds.Tables((*kind.Table).Undated))
)

const idsInRollups kind.SQL = `SELECT key AS id, {{template "as a key"}}, {{template "on its day"}} FROM {{local .Table.Name}}`

const eraseFromRollups kind.SQL = `DELETE WHERE {{template "row is covered" .}} AND {{template "key is erased" .}}`

const idsInLabels kind.SQL = `
SELECT id, metric_id AS owner, toUInt8(place + 3) AS role, '' AS row_site, combination AS row_combination, {{template "on its day"}}
FROM {{local "labels"}} ARRAY JOIN texts AS id, arrayEnumerate(texts) AS place`

const eraseFromLabels kind.SQL = `UPDATE texts = {{template "texts without the ids" .}} WHERE {{template "label has an id" .}}`

const idsInRankings kind.SQL = `
SELECT arrayJoin(top).2 AS id, {{template "as a key"}}, {{template "on its day"}} FROM {{local "rankings"}}`

// A sealed day has no state to rank again, so rankings are edited in place.
const eraseFromRankings kind.SQL = `
UPDATE top = arrayFilter(entry -> NOT {{template "is erased" dict "Text" "entry.2" "Of" .}}, top)
WHERE {{template "row is covered" .}} AND {{template "revision is among" .Keys}}`
