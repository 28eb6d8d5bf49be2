package erasure

import (
	"context"
	"maps"
	"slices"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/headcount/headcount/internal/format/schema"
	"github.com/headcount/headcount/internal/format/wire"
	"github.com/headcount/headcount/internal/letters"
	"github.com/headcount/headcount/internal/letters/resend"
	"github.com/headcount/headcount/internal/spelling"
)

// Letter is what a dead letter keeps of its record. Its headers are as on the wire.
type Letter struct {
	Place
	Topic               string
	Key, Value, Headers []byte
}

// event is a letter's own, or the original that a corrected copy carries.
type event struct {
	topic      string
	key, value []byte
	headers    []resend.Field
}

func (l Letter) events() []event {
	own := event{topic: l.Topic, key: l.Key, value: l.Value}
	for name, content := range wire.Headers(l.Headers) {
		if string(name) != resend.HeaderName && !resend.CarriesOriginal(string(name)) {
			own.headers = append(own.headers, resend.Field{Name: string(name), Content: content})
		}
	}
	original := resend.FindOriginal(l.Headers)
	if original == nil {
		return []event{own}
	}
	return []event{own, {original.Topic, original.Key, original.Value, original.Headers}}
}

// Mention is an erased id for which a dead letter must go.
type Mention struct {
	ID string
	// Site is that of the letter's event, if HasSite.
	Site    string
	HasSite bool
}

// Mentions lists the ids in a letter that were erased after its record was sent.
// A letter that parses must be of the erasure's sites, and must have a short id in a user's field.
func (s *Set) Mentions(l Letter) (found []Mention) {
	for _, each := range l.events() {
		if text := unpack(each.value); len(text) > 0 {
			each.value = text
		}
		found = append(found, s.mentionsIn(each, l.Place)...)
	}
	return found
}

func (s *Set) mentionsIn(in event, at Place) (found []Mention) {
	suspects := s.suspectsIn(in)
	if len(suspects) == 0 {
		return nil
	}
	parsed := parse(in)
	for _, id := range suspects {
		for _, e := range s.Of([]byte(id)) {
			if m, mentioned := s.judge(parsed, id, e); mentioned && e.Follows(at) {
				found = append(found, m)
			}
		}
	}
	return found
}

// suspectsIn lists the erased ids that an event has anywhere.
func (s *Set) suspectsIn(in event) (ids []string) {
	seen := map[string]bool{}
	note := func(id []byte) {
		if s.Of(id) != nil && !seen[string(id)] {
			seen[string(id)] = true
			ids = append(ids, string(id))
		}
	}
	s.inText(in.key, note)
	if _, framed := schema.ID(in.key); framed {
		s.inBinary(in.key, note)
	}
	s.inText(in.value, note)
	s.inBinary(in.value, note)
	for _, header := range in.headers {
		s.inText([]byte(header.Name), note)
		s.inText(header.Content, note)
	}
	return ids
}

func (s *Set) judge(parsed *record, id string, e *Erasure) (_ Mention, mentioned bool) {
	if e.Scope == nil {
		return Mention{ID: id}, true
	}
	m := Mention{ID: spelling.Respell(id)}
	if len(m.ID) != len(id) { // it is a piece with padding, and whether the id in it is a word of its own is judged by itself
		return m, false
	}
	if parsed == nil {
		return m, true
	}
	m.HasSite = e.Scope.Site != nil
	for _, each := range parsed.events(e.Scope.Layout, m.ID, s.hasWord) {
		m.Site = each.site()
		if (!m.HasSite || e.TakesSite(m.Site)) && (!e.Scope.Short || each.hasUser) {
			return m, true
		}
	}
	return m, false
}

func (s *Set) hasWord(text, id string) (has bool) {
	s.inText([]byte(text), func(word []byte) { has = has || len(word) == len(id) && spelling.Respell(string(word)) == id })
	return has
}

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
