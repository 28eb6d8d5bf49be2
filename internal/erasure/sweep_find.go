package erasure

import (
	"context"
	"slices"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/headcount/headcount/internal/kinds"
	"github.com/headcount/headcount/internal/kinds/kind"
	"github.com/headcount/headcount/internal/metric"
	"github.com/headcount/headcount/internal/metric/ids"
	"github.com/headcount/headcount/internal/spelling"
	"github.com/headcount/headcount/sinks"
)

// search is the dot of a table's IDs.Members and IDs.Find.
type search struct {
	Table         *kind.Table
	Days          []uint16
	AllDays, Hint bool
	// Untidy are the revisions that store names as they were sent, so that no hint tells where an id is.
	Untidy []uint64
}

// hit is a row of a search's answer: the rows of one id in one role.
type hit struct {
	Row
	id          string
	role        metric.Role
	sites       []string
	combination uint64
	days        []uint16
}

// search sends the key and the hashes beside its statement, as ClickHouse logs the text of that.
func (w *sweep) search(ctx context.Context, table *kind.Table) (hits []hit, _ error) {
	var hashes []uint64
	for _, e := range w.set.All() {
		hashes = append(hashes, e.Hashes...)
	}
	names := w.withAliases()
	sent := append(hints(names), sentKey(w.keys.Erased), sinks.SentList("sent_hashes", "UInt64", hashes),
		sinks.SentList("sent_names", "String", names))
	asked := search{Table: table, Days: w.days, AllDays: w.days == nil, Hint: w.ids != nil}
	for _, r := range untidyRevisions(w.seen) {
		asked.Untidy = append(asked.Untidy, r.ID)
	}
	err := w.db.QueryEverywhere(ctx, sql.Of("find erased ids", asked).With(sent...), func(rows driver.Rows) error {
		h := hit{sites: make([]string, 1)}
		h.Total = table.HasTotals()
		var role uint8
		err := rows.Scan(&h.id, &h.Metric, &role, &h.sites[0], &h.combination, &h.Source, &h.Partition, &h.days, &h.Position, &h.Micros)
		h.role = metric.Role(role)
		h.Hash = w.set.Hash([]byte(h.id))
		hits = append(hits, h)
		return err
	})
	if err != nil || table != labels || len(hits) == 0 {
		return hits, err
	}
	return hits, w.findSites(ctx, hits)
}

// findSites gives labels the sites of their cells. Sites share a label, so an erasure takes it if it takes any of them.
func (w *sweep) findSites(ctx context.Context, hits []hit) error {
	var combinations []uint64
	for _, h := range hits {
		combinations = append(combinations, h.combination)
	}
	sites := map[uint64][]string{}
	sent := []sinks.Sent{sinks.SentList("sent_combinations", "UInt64", combinations)}
	err := w.db.QueryEverywhere(ctx, sql.Of("list the sites of combinations", nil).With(sent...), func(rows driver.Rows) error {
		var combination uint64
		var site string
		err := rows.Scan(&combination, &site)
		sites[combination] = append(sites[combination], site)
		return err
	})
	for i, h := range hits {
		hits[i].sites = sites[h.combination]
	}
	return err
}

func (w *sweep) withAliases() (all []string) {
	for _, id := range w.ids {
		all = append(all, spelling.Respell(id))
		all = append(all, w.keys.aliases(id)...)
	}
	return all
}

func sentKey(key Key) sinks.Sent {
	return sinks.Sent{Name: "sent_key", Columns: sinks.Columns{"k0 UInt64", "k1 UInt64"}, Rows: [][]any{{key[0], key[1]}}}
}

// hints are the words and the buckets that may hold some members.
func hints(members []string) []sinks.Sent {
	return []sinks.Sent{
		sinks.SentList("sent_words", "UInt64", wordsOf(members)),
		sinks.SentList("sent_buckets", "UInt16", bucketsOf(members)),
	}
}

// wordsOf leaves out the members that are not stored as integers.
func wordsOf(members []string) (words []uint64) {
	for _, member := range members {
		if n, ok := ids.Integer(member); ok {
			words = append(words, n>>6)
		}
	}
	slices.Sort(words)
	return slices.Compact(words)
}

// bucketsOf gives those of the packs that may hold some members.
func bucketsOf(members []string) []uint16 {
	buckets := []uint16{ids.AnyBucket}
	for _, member := range members {
		var uuid [16]byte
		stored := []byte(member)
		if ids.UUID(&uuid, stored) {
			stored = uuid[:]
		}
		buckets = append(buckets, uint16(ids.Bucket(stored)))
	}
	slices.Sort(buckets)
	return slices.Compact(buckets)
}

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
