package zset

import (
	"crypto/sha256"
	"iter"
	"unsafe"

	"github.com/headcount/headcount/internal/kinds/dict"
	"github.com/headcount/headcount/internal/kinds/kind"
	"github.com/headcount/headcount/internal/metric"
)

// Window holds one partition's running totals for a day. A total with the position of its
// last event depends on the log alone, so every writer agrees on it.
type Window struct {
	keys    dict.Keys
	queue   dict.Queue[increment]
	scores  []score
	changed []uint32

	longKeys  map[uint32]string // the text of those that changed
	longBytes int
}

// NewWindow returns an empty one.
func NewWindow() *Window { return new(Window) }

// A key of over longKey bytes is known by its SHA-256, and its text is held only until the next snapshot.
const (
	longKey      = 256
	longOverhead = 64
)

// entryOf returns a key of a site, as the dict holds it.
func entryOf(total uint32, key []byte) (group uint32, text []byte) {
	if len(key) <= longKey {
		return total + 1, key
	}
	digest := sha256.Sum256(key)
	return (total + 1) | dict.DigestGroup, digest[:]
}

// NameOf returns a key as Names would yield it.
func NameOf(site, key string) kind.Name {
	if len(key) <= longKey {
		return kind.Name{Site: site, Key: key}
	}
	digest := sha256.Sum256(unsafe.Slice(unsafe.StringData(key), len(key)))
	return kind.Name{Site: site, Key: string(digest[:]), Digest: true}
}

func (w *Window) Names(yield func(kind.Name) bool) {
	w.settle()
	for id := range uint32(w.keys.Len()) {
		group, _ := w.keys.At(id)
		site, key := w.keys.Name(id)
		if !yield(kind.Name{Site: site, Key: key, Digest: group&dict.DigestGroup != 0}) {
			return
		}
	}
}

func (w *Window) Absent(e *metric.Event, key []byte) int { return w.AbsentAt(e.Site, key) }

// AbsentAt says how many entries counting this key would add.
func (w *Window) AbsentAt(site, key []byte) int {
	keyed := min(len(key), 1)
	total, found := w.keys.Find(0, site)
	if !found {
		return 1 + keyed
	}
	group, text := entryOf(total, key)
	if _, found := w.keys.Find(group, text); found {
		return 0
	}
	return keyed
}

type increment struct {
	amount, position int64
	follows          bool // an earlier event has the same position
}

type score struct {
	value int64
	mark  int64 // the last event's position, and below it the flags
}

const (
	changedFlag = 1 // since the last snapshot
	countedFlag = 2 // the last event was counted in this window, and not restored, so more of its record may follow
	flagBits    = 2
)

func (s score) asOf() int64 { return s.mark >> flagBits }

func (w *Window) KeyCount() int {
	w.settle()
	return w.keys.Len() - w.keys.Totals
}

func (w *Window) Add(e *metric.Event, _ uint64) error {
	by := increment{e.Amount, e.Position, e.Follows()}
	if e.Remove {
		by.amount = -by.amount
	}
	total := w.keys.TotalOf(e)
	if !e.KeyOnly {
		w.increment(total, by)
	}
	switch {
	case len(e.Key) == 0:
	case len(e.Key) > longKey:
		w.increment(w.Entry(total, e.Key), by)
	case w.keys.Len() < dict.CachedKeys:
		w.increment(w.keys.Intern(total+1, e.Key), by)
	case w.queue.Add(total+1, e.Key, by):
		w.settle()
	}
	return nil
}

// Entry numbers a key that is about to change, without the queue.
func (w *Window) Entry(total uint32, key []byte) uint32 {
	id := w.keys.Intern(entryOf(total, key))
	if len(key) <= longKey {
		return id
	}
	if w.longKeys == nil {
		w.longKeys = map[uint32]string{}
	}
	if _, held := w.longKeys[id]; !held {
		w.longKeys[id] = string(key)
		w.longBytes += len(key) + longOverhead
	}
	return id
}

func (w *Window) settle() {
	items := w.queue.Settle(&w.keys.Dict)
	loaded := byte(0)
	w.extend()
	for i := range items {
		loaded += byte(w.scores[items[i].ID].mark)
	}
	dict.Keep(loaded)
	for i := range items {
		w.increment(items[i].ID, items[i].Value)
	}
}

func (w *Window) extend() {
	for len(w.scores) < w.keys.Len() {
		w.scores = dict.Push(w.scores, score{mark: -1 << flagBits})
	}
}

// increment skips an event at or before its key's position, as the restored total has that already.
// An earlier event of the same record may have just set the position, though, and then this one counts too.
func (w *Window) increment(id uint32, by increment) (counted bool) {
	w.extend()
	s := &w.scores[id]
	counted = s.asOf() < by.position || by.follows && s.asOf() == by.position && s.mark&countedFlag != 0
	if counted {
		s.value, s.mark = s.value+by.amount, by.position<<flagBits|countedFlag|s.mark&changedFlag
	}
	// A skipped event marks its key too. The restored row may be a crashed writer's, and not durable yet.
	if s.mark&changedFlag == 0 {
		s.mark |= changedFlag
		w.changed = dict.Push(w.changed, id)
	}
	return counted
}

// Count adds one to an entry, and reports whether the event was new to it.
func (w *Window) Count(id uint32, e *metric.Event) bool {
	return w.increment(id, increment{1, e.Position, e.Follows()})
}

// Total numbers a site's total.
func (w *Window) Total(site []byte) uint32 { return w.keys.Total(site) }

// Changed lists the entries that the next snapshot will have, in its order.
func (w *Window) Changed() []uint32 { return w.changed }

func (w *Window) Restore(row *kind.Total) { w.RestoreAt([]byte(row.Site), row) }

// RestoreAt reports whether the row is the latest of its entry so far.
func (w *Window) RestoreAt(site []byte, row *kind.Total) (id uint32, latest bool) {
	id = w.keys.Total(site)
	if row.Key != "" {
		id = w.keys.Intern(entryOf(id, []byte(row.Key)))
	}
	w.extend()
	latest = row.Position > w.scores[id].asOf()
	if latest {
		w.scores[id] = score{row.Score, row.Position << flagBits}
	}
	return id, latest
}

func (w *Window) Rows() int { return w.keys.Len() }

func (w *Window) Snapshot(day uint16) iter.Seq[*kind.Total] {
	w.settle()
	names, ids, longKeys := w.keys.Entries, w.changed, w.longKeys
	scores := make([]score, len(ids))
	for i, id := range ids {
		w.scores[id].mark &^= changedFlag
		scores[i] = w.scores[id] // a score of zero is stored and restored too, or a replay would not know its position
	}
	w.changed, w.longKeys, w.longBytes = nil, nil, 0
	return func(yield func(*kind.Total) bool) {
		row := kind.Total{Subject: kind.Subject{Day: day}}
		for i, id := range ids {
			row.Site, row.Key = names.Name(id)
			if text, long := longKeys[id]; long {
				row.Key = text
			}
			row.Score, row.Position = scores[i].value, scores[i].asOf()
			if !yield(&row) {
				return
			}
		}
	}
}

func (w *Window) Size() int {
	const perChange = 16 // a snapshot copies its score
	return w.keys.Size() + w.queue.Size() + 16*cap(w.scores) + 4*cap(w.changed) + perChange*len(w.changed) + w.longBytes
}
