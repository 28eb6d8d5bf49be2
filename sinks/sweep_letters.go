package sinks

import (
	"context"
	"maps"
	"slices"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/headcount/headcount/internal/erasure"
	"github.com/headcount/headcount/internal/letters/resend"
)

// IsErased reports whether the letter has an id that was erased after its record was sent.
func (d DeadLetter) IsErased(erased *erasure.Set) bool { return len(d.mentions(erased)) > 0 }

func (d DeadLetter) mentions(erased *erasure.Set) []erasure.Mention {
	at := erasure.Place{Source: d.Source, Partition: d.Partition, Position: d.Position}
	return erased.Mentions(erasure.Letter{Place: at, Topic: d.Topic,
		Key: []byte(d.Key), Value: []byte(d.Payload), Headers: []byte(d.Headers)})
}

// findLetters searches their text here, by the rule that a worker uses.
func (w *sweep) findLetters(ctx context.Context) ([]resend.Letter, error) {
	found := map[resend.Letter][]erasure.Mention{}
	err := w.store.query(ctx, "read the letters' texts", w.days != nil, func(rows driver.Rows) error {
		var d DeadLetter
		if err := rows.Scan(&d.Source, &d.Partition, &d.Position, &d.Event, &d.Topic, &d.Key, &d.Payload, &d.Headers); err != nil {
			return err
		}
		if mentions := d.mentions(w.set); len(mentions) > 0 {
			found[resend.Letter{Source: d.Source, Partition: d.Partition, Position: d.Position, Event: d.Event}] = mentions
		}
		return nil
	})
	w.Letters = slices.Collect(maps.Values(found))
	return slices.Collect(maps.Keys(found)), err
}

func (w *sweep) deleteLetters(ctx context.Context) error {
	found, err := w.findLetters(ctx)
	if err != nil {
		return err
	}
	for some := range slices.Chunk(found, 4*w.store.layout.idsPerDeletion()) {
		if err := w.store.execEverywhere(ctx, "delete letters", some); err != nil {
			return err
		}
	}
	return nil
}
