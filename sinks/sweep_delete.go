package sinks

import (
	"context"
	"maps"
	"slices"
	"strconv"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/headcount/headcount/internal/base/erasure"
	"github.com/headcount/headcount/internal/base/resend"
)

// deletion is what the templates "erase from TABLE" are given. ClickHouse keeps the text of a deletion for a while,
// and lets it read nothing from beside the statement. So it names each id by a hash with no key.
type deletion struct {
	erasure.Bounds
	Table                     string
	Hashes                    []uint64
	WordHashes, Bits          []uint64 // side by side
	Buckets                   []uint16
	SparedKeys, SparedMembers []uint64 // by revision
	SparedDimensions          map[uint64][]string
}

// idsPerDeletion bounds a statement's text. Replicated tables pass it through Keeper, which takes 1 MiB.
func (l layout) idsPerDeletion() int {
	if l.replicated {
		return 4000
	}
	return 50_000
}

func (w *sweep) delete(ctx context.Context, found []finding) error {
	for _, f := range found {
		if err := w.beforeErasing(ctx, f); err != nil {
			return err
		}
		for ids := range slices.Chunk(f.ids, w.store.layout.idsPerDeletion()) {
			if err := w.store.execEverywhere(ctx, "erase", w.deletionOf(f, ids)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *sweep) deletionOf(f finding, ids []string) deletion {
	d := deletion{Bounds: w.bounds[f.erasure], Table: f.table, Buckets: bucketsOf(ids), SparedDimensions: map[uint64][]string{},
		WordHashes: []uint64{0}, Bits: []uint64{0}} // as transform takes no empty list
	for _, id := range ids {
		d.Hashes = append(d.Hashes, erasure.Key{}.Hash([]byte(id)))
	}
	for word, bits := range bitsByWord(ids) {
		d.WordHashes, d.Bits = append(d.WordHashes, erasure.Key{}.Hash(strconv.AppendUint(nil, word, 10))), append(d.Bits, bits)
	}
	for id, m := range w.fields {
		if f.erasure.Spares(m.Key.Paths) {
			d.SparedKeys = append(d.SparedKeys, id)
		}
		if f.erasure.Spares(m.Member.Paths) {
			d.SparedMembers = append(d.SparedMembers, id)
		}
		for _, dimension := range m.By {
			if f.erasure.Spares(dimension.Field.Paths) {
				d.SparedDimensions[id] = append(d.SparedDimensions[id], dimension.Name)
			}
		}
	}
	return d
}

// beforeErasing lets a kind note which members are about to go from a table, for each of its revisions.
func (w *sweep) beforeErasing(ctx context.Context, f finding) error {
	for id, o := range w.registry.outlines {
		note := own("before erasing", o.kind.Name+" from "+f.table)
		if !w.store.defines(note) || f.erasure.Spares(w.fields[id].Member.Paths) {
			continue
		}
		ctx, err := sending(ctx, append(hints(f.ids), sentKey(w.keys.Token), sentList("sent_ids", "String", f.ids))...)
		if err != nil {
			return err
		}
		data := map[string]any{"Metric": id, "LastDay": w.bounds[f.erasure].LastDay, "KeysSpared": f.erasure.Spares(w.fields[id].Key.Paths),
			"Search": search{Table: f.table, AllDays: true, Hint: true}}
		if err := w.store.exec(ctx, note, data); err != nil {
			return err
		}
	}
	return nil
}

// deleteLetters searches their text here, by the rule that a worker uses.
func (w *sweep) deleteLetters(ctx context.Context) error {
	found := map[resend.Letter]bool{}
	err := w.store.query(ctx, "read the letters' texts", !w.allLetters, func(rows driver.Rows) error {
		var d DeadLetter
		err := rows.Scan(&d.Source, &d.Partition, &d.Position, &d.Event, &d.Key, &d.Payload, &d.Headers)
		if err == nil && d.Mentions(w.set) {
			found[resend.Letter{Source: d.Source, Partition: d.Partition, Position: d.Position, Event: d.Event}] = true
		}
		return err
	})
	if err != nil {
		return err
	}
	w.Letters = len(found)
	for some := range slices.Chunk(slices.Collect(maps.Keys(found)), 4*w.store.layout.idsPerDeletion()) {
		if err := w.store.execEverywhere(ctx, "delete letters", some); err != nil {
			return err
		}
	}
	return nil
}
