package sinks

import (
	"context"
	"encoding/json"
	"maps"
	"slices"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/internal/base/erasure"
	"github.com/headcount/headcount/internal/base/ids"
)

// finding is the ids of one erasure that one table holds.
type finding struct {
	table   string
	erasure *erasure.Erasure
	ids     []string
}

// search is what the templates "ids in TABLE" are given.
type search struct {
	Table         string
	Days          []uint16
	AllDays, Hint bool
}

// find sends the key and the hashes beside its statements, as ClickHouse logs the text of those.
func (w *sweep) find(ctx context.Context, tables []string) (found []finding, _ error) {
	var hashes []uint64
	for _, e := range w.erasures {
		hashes = append(hashes, e.Hashes...)
	}
	sent := append(hints(w.withAliases()), sentKey(w.keys.Erased), sentList("sent_hashes", "UInt64", hashes))
	for _, table := range tables {
		ctx, err := sending(ctx, sent...)
		if err != nil {
			return nil, err
		}
		held := map[*erasure.Erasure]map[string]bool{}
		err = w.store.query(ctx, "find erased ids", search{table, w.days, w.days == nil, w.ids != nil}, func(rows driver.Rows) error {
			var id string
			var owner uint64
			var role uint8
			var row erasure.Row
			if err := rows.Scan(&id, &owner, &role, &row.Partition, &row.Day, &row.Position, &row.Micros); err != nil {
				return err
			}
			e := w.set.Of([]byte(id))
			if e != nil && w.bounds[e].Cover(row) && !e.Spares(pathsOf(w.fields[owner], role)) {
				if held[e] == nil {
					held[e] = map[string]bool{}
				}
				held[e][id], w.IDs[id] = true, true
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
		for e, some := range held {
			found = append(found, finding{table, e, slices.Sorted(maps.Keys(some))})
		}
	}
	return found, nil
}

// pathsOf takes a role as a search gives it. The definition may be empty.
func pathsOf(m config.Metric, role uint8) []string {
	fields := []config.Field{m.Key, m.Member}
	for _, dimension := range m.By {
		fields = append(fields, dimension.Field)
	}
	if int(role) >= len(fields) {
		return nil
	}
	return fields[role].Paths
}

// fieldsOf returns the definition of each revision that can be read.
func fieldsOf(registry *Registry) map[uint64]config.Metric {
	all := map[uint64]config.Metric{}
	for _, h := range registry.Histories {
		for _, r := range h.Revisions {
			var m config.Metric
			if json.Unmarshal([]byte(r.Definition), &m) == nil {
				all[r.ID] = m
			}
		}
	}
	return all
}

func (w *sweep) withAliases() []string {
	all := slices.Clone(w.ids)
	for _, id := range w.ids {
		all = append(all, string(w.keys.AppendAlias(nil, []byte(id))))
	}
	return all
}

func sentKey(key erasure.Key) sentTable {
	return sentTable{"sent_key", columnList{"k0 UInt64", "k1 UInt64"}, [][]any{{key[0], key[1]}}}
}

// hints are the words and the buckets that may hold some members.
func hints(members []string) []sentTable {
	return []sentTable{
		sentList("sent_words", "UInt64", slices.Collect(maps.Keys(bitsByWord(members)))),
		sentList("sent_buckets", "UInt16", bucketsOf(members)),
	}
}

// bitsByWord leaves out the members that are not stored as integers.
func bitsByWord(members []string) map[uint64]uint64 {
	words := map[uint64]uint64{}
	for _, member := range members {
		if n, ok := ids.Integer(member); ok {
			words[n>>6] |= 1 << (n & 63)
		}
	}
	return words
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
