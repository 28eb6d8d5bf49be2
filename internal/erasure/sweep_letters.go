package erasure

import (
	"context"
	"maps"
	"slices"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/headcount/headcount/internal/letters"
	"github.com/headcount/headcount/internal/letters/resend"
)

// TakesLetter reports whether a dead letter has an id that was erased after its record was sent.
func (s *Set) TakesLetter(d letters.Letter) bool { return len(s.mentionsInLetter(d)) > 0 }

func (s *Set) mentionsInLetter(d letters.Letter) []Mention {
	at := Place{Source: d.Source, Partition: d.Partition, Position: d.Position}
	return s.Mentions(Letter{Place: at, Topic: d.Topic,
		Key: []byte(d.Key), Value: []byte(d.Payload), Headers: []byte(d.Headers)})
}

// findLetters searches their text here, by the rule that a worker uses.
func (w *sweep) findLetters(ctx context.Context) ([]resend.Letter, error) {
	found := map[resend.Letter][]Mention{}
	err := w.db.Query(ctx, sql.Of("read the letters' texts", w.days != nil), func(rows driver.Rows) error {
		var d letters.Letter
		if err := rows.Scan(&d.Source, &d.Partition, &d.Position, &d.Event, &d.Topic, &d.Key, &d.Payload, &d.Headers); err != nil {
			return err
		}
		if mentions := w.set.mentionsInLetter(d); len(mentions) > 0 {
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
	for some := range slices.Chunk(found, 4*w.idsPerDeletion()) {
		if err := w.db.ExecEverywhere(ctx, sql.Of("delete letters", some)); err != nil {
			return err
		}
	}
	return nil
}
