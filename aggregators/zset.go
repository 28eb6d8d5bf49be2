package aggregators

import "fmt"

// zsetWindow holds one partition's running totals for a day. A total with the position of its
// last event depends on the log alone, so every writer agrees on it. The window must be held whole.
// The rule numbers are those of docs/design.md.
type zsetWindow struct {
	keys    keys
	scores  []score
	changed []uint32
	maxKeys int
}

type score struct {
	value   int64
	asOf    int64
	changed bool
}

func (w *zsetWindow) add(e *Event) error {
	if held := w.keys.len(); held+2 > w.maxKeys {
		if n := w.keys.missing(e.Site, e.Key); n > 0 && held+n > w.maxKeys {
			return fmt.Errorf("the day already has %d keys in this partition (limits.window_keys)", w.maxKeys)
		}
	}
	amount := e.Amount
	if e.Remove {
		amount = -amount
	}
	total, key := w.slots(e.Site, e.Key)
	w.increment(total, amount, e.Position)
	w.increment(key, amount, e.Position) // skipped by position when it is the total
	return nil
}

func (w *zsetWindow) slots(site, key []byte) (totalID, keyID uint32) {
	totalID = w.keys.total(site)
	keyID = w.keys.key(totalID, key)
	for len(w.scores) < w.keys.len() {
		w.scores = push(w.scores, score{asOf: -1})
	}
	return totalID, keyID
}

func (w *zsetWindow) increment(id uint32, amount, position int64) {
	s := &w.scores[id]
	if s.asOf < position { // rule 1
		s.value, s.asOf = s.value+amount, position
	}
	if !s.changed { // rule 2: also when skipped, as the loaded row may not be durable yet
		s.changed = true
		w.changed = push(w.changed, id)
	}
}

func (w *zsetWindow) restore(row *Row) {
	_, id := w.slots([]byte(row.Site), []byte(row.Key))
	if s := &w.scores[id]; row.Position > s.asOf {
		s.value, s.asOf = row.Score, row.Position
	}
}

func (w *zsetWindow) cut(day uint16) Rows {
	names, ids := w.keys.entries, w.changed
	scores := make([]score, len(ids))
	for i, id := range ids {
		w.scores[id].changed = false
		scores[i] = w.scores[id] // rule 3: zeros too
	}
	w.changed = nil
	return Rows{Scores, day, func(yield func(*Row) bool) {
		row := Row{Day: day}
		for i, id := range ids {
			row.Site, row.Key = names.name(id)
			row.Score, row.Position = scores[i].value, scores[i].asOf
			if !yield(&row) {
				return
			}
		}
	}}
}

func (w *zsetWindow) size() int { return w.keys.size() + 24*cap(w.scores) + 4*cap(w.changed) }
