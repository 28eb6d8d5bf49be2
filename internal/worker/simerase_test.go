package worker

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/headcount/headcount/internal/erasure"
	"github.com/headcount/headcount/internal/metric"
	"github.com/headcount/headcount/internal/metric/cell"
)

var (
	simKeys = erasure.NewKeys("simulated")
	// erasedUsers has one of each form. The last is a key and a shade too.
	erasedUsers = []string{"1", "user 1", "00000000-0000-0000-0000-100000000001", "c"}
	// paddedUsers are other spellings of the first three.
	paddedUsers = []string{"    1", "user 1 ", " 00000000-0000-0000-0000-100000000001"}
)

// planErasures chooses where the logs will end at each of up to five erasures. The same users come back after each.
// Some are a record apart or none, and so make a burst. No more is produced until the next has been made.
func (w *world) planErasures(seed uint64) {
	random := rand.New(rand.NewPCG(seed, 1))
	ends := make([]int64, len(w.logs))
	for range 1 + random.IntN(5) {
		longest := []int64{2, 15, 50}[random.IntN(3)]
		for i, log := range w.logs {
			ends[i] = min(ends[i]+random.Int64N(longest), int64(len(log)))
		}
		w.store.planned = append(w.store.planned, slices.Clone(ends))
	}
	copy(w.ends, w.store.planned[0])
	w.padUsers(random)
}

// padUsers gives some events another spelling of their user. Some metrics get the second reader, which stores that as it is.
func (w *world) padUsers(random *rand.Rand) {
	for i, m := range w.plan.Metrics {
		if (m.Kind == "hll" || m.Kind == "bitmap") && !m.SchemaRegistry && random.IntN(2) == 0 {
			w.plan.Metrics[i].Reader = metric.Reader2
		}
	}
	for _, log := range w.logs {
		for i := range log {
			for user, padded := range paddedUsers[:random.IntN(2)*len(paddedUsers)] {
				log[i].value = bytes.ReplaceAll(log[i].value,
					fmt.Appendf(nil, `"user":%q`, erasedUsers[user]), fmt.Appendf(nil, `"user":%q`, padded))
			}
		}
	}
}

// producible returns how far a log may be produced for now.
func (w *world) producible(partition int) int64 {
	if len(w.store.planned) > 0 {
		return w.store.planned[0][partition]
	}
	return int64(len(w.logs[partition]))
}

// erase makes the next erasure, and deletes all that is stored of its ids. Its users then come back at once.
func (w *world) erase() {
	s := w.store
	typed := erasedUsers
	if len(s.erasures)%2 == 1 {
		typed = slices.Concat(paddedUsers, erasedUsers[3:])
	}
	e := erasure.New(simKeys, typed)
	e.ID, e.At, e.Scope = uint64(len(s.erasures)+1), time.Now(), new(erasure.Scope)
	e.Ends = map[uint64][]int64{0: s.planned[0]}
	s.erasures, s.planned = append(s.erasures, e), s.planned[1:]
	w.erased = erasure.NewSet(simKeys, s.erasures)
	s.durable.merge([]fact{{key: registryKey("erasures"), version: int64(e.ID)}})
	w.deleteCovered(func(f fact) bool { return w.covers(e, e.Unbounded(), f) })
	for i, end := range e.Ends[0] {
		w.ends[i] = min(end+8, w.producible(i))
	}
}

func (s *simStore) Erasures(_ context.Context, wanted func(*erasure.Erasure) bool) ([]*erasure.Erasure, error) {
	if !s.pause() {
		return nil, errCrashed
	}
	return slices.DeleteFunc(slices.Clone(s.erasures), func(e *erasure.Erasure) bool { return !wanted(e) }), nil
}

func returnKey(r erasure.Return) factKey {
	key := factKey{table: "returns", day: r.Day, number: r.Hash, since: int64(r.Erasure)}
	key.Metric = r.Metric
	return key
}

func (s *simStore) WriteReturns(_ context.Context, returns []erasure.Return) error {
	var rows []fact
	for _, r := range returns {
		rows = append(rows, fact{key: returnKey(r)})
	}
	slices.SortFunc(rows, func(a, b fact) int { return slices.Compare([]byte(fmt.Sprint(a)), []byte(fmt.Sprint(b))) }) // so that it replays
	return s.insert(rows)
}

// erasedMember returns the member that a row has, if that was erased.
func erasedMember(key factKey) string {
	words, packs := key.table == "bitmaps" || key.table == "bitmap_cells", key.table == "packs" || key.table == "pack_cells"
	switch {
	case words && key.number == 1:
		return erasedUsers[0]
	case packs && (key.member == erasedUsers[1] || slices.Contains(paddedUsers, key.member)):
		return key.member
	case packs && key.member == "00000000000000000000100000000001":
		return erasedUsers[2]
	}
	return ""
}

func erasedIDs(key factKey) (ids []string) {
	if key.key == erasedUsers[3] || key.table == "labels" && key.member == erasedUsers[3] {
		ids = append(ids, erasedUsers[3])
	}
	if member := erasedMember(key); member != "" {
		ids = append(ids, member)
	}
	return ids
}

func returnOf(e *erasure.Erasure, id string, key factKey) erasure.Return {
	return erasure.Return{Erasure: e.ID, Hash: simKeys.Erased.Hash([]byte(id)), Metric: key.Metric, Day: key.day}
}

// covers does what a search does.
func (w *world) covers(e *erasure.Erasure, bounds erasure.Bounds, f fact) bool {
	if f.key.table == "letters" {
		at := erasure.Place{Partition: f.key.Partition, Position: int64(f.key.number)}
		r := w.logs[at.Partition][at.Position].record(at.Position)
		hasText := f.key.Metric <= updatedID // a row that tells of a corrected copy has none, and has a hash in place of an id
		return hasText && e.Follows(at) && w.erased.Mentions(erasure.Letter{Place: at, Value: r.Value, Headers: r.Headers}) != nil
	}
	return slices.ContainsFunc(erasedIDs(f.key), func(id string) bool { return w.coversID(e, bounds, id, f.key) })
}

func (w *world) coversID(e *erasure.Erasure, bounds erasure.Bounds, id string, key factKey) bool {
	row := erasure.Row{Return: returnOf(e, id, key), Position: -1}
	if key.table == "labels" {
		row.Erasure = 0 // no return speaks for one
	}
	if slices.Contains(runningTotals, key.table) {
		row.Total, row.Partition, row.Position = true, key.Partition, key.since
	}
	return bounds.Cover(row, map[erasure.Return]bool{row.Return: w.store.durable.version(returnKey(row.Return)) >= 0})
}

// hasErased reports whether a later sweep would take a row.
func (w *world) hasErased(f fact) bool {
	return slices.ContainsFunc(w.store.erasures, func(e *erasure.Erasure) bool { return w.covers(e, e.Bounds(math.MaxUint16), f) })
}

func (w *world) sweep() { w.deleteCovered(w.hasErased) }

// deleteCovered does what the SQL does: it leaves a token for each audited member, and deletes.
func (w *world) deleteCovered(covered func(fact) bool) {
	for _, f := range slices.Clone(w.store.durable.rows) {
		if f.key.table == "labels" && covered(f) {
			f.key.member = cell.Erased
			w.store.durable.merge([]fact{f})
		}
		member, asMember := erasedMember(f.key), f
		asMember.key.key = ""
		if member == "" || !covered(asMember) || w.plan.Metrics[f.key.Metric].Kind != "hll" {
			continue
		}
		f.key.table, f.key.member, f.key.number = "tokens", "", tokenOf(member, f.key.day)
		w.store.durable.merge([]fact{f})
	}
	w.store.durable = w.store.durable.without(covered)
	w.store.visible = slices.DeleteFunc(w.store.visible, covered)
}

func tokenOf(member string, day uint16) uint64 {
	token, _ := strconv.ParseUint(string(simKeys.AppendToken(nil, day, []byte(member))), 10, 64)
	return token
}

// excusedByReturn reports whether a row that is no total is of a user, a metric and a day with a return.
// A sweep cannot tell a late writer's rows from the right ones there, so it leaves both, and makes no token.
func (w *world) excusedByReturn(key factKey) bool {
	ids := erasedIDs(key)
	for _, member := range slices.Concat(erasedUsers, paddedUsers) {
		if key.table == "tokens" && key.number == tokenOf(member, key.day) {
			ids = append(ids, member)
		}
	}
	return !slices.Contains(runningTotals, key.table) && slices.ContainsFunc(w.store.erasures, func(e *erasure.Erasure) bool {
		return slices.ContainsFunc(ids, func(id string) bool { return w.store.durable.version(returnKey(returnOf(e, id, key))) >= 0 })
	})
}

// differsByErasure reports whether a row of a table may be missing, or there besides, in a world with erasures.
// A label has the value that its first writer knew, and an erasure may have taken the only member of its combination.
func (w *world) differsByErasure(key factKey, table string) bool {
	if w.erasing && key.table == "labels" {
		return key.member == cell.Erased || key.member == erasedUsers[3] || w.plan.Metrics[key.Metric].Kind == "bitmap"
	}
	return key.table == table && w.excusedByReturn(key)
}

// isOutdatedTotal reports whether a total lacks an erasure that has been made, so that a sweep will take it.
func (w *world) isOutdatedTotal(key factKey) bool {
	return w.erased != nil && key.key == erasedUsers[3] && key.since < w.erased.End(0, key.Partition)
}

func (w *world) returnedTotals() (n int) {
	for _, f := range w.store.durable.rows {
		if f.key.table == "scores" && f.key.since > 0 {
			n++
		}
	}
	return n
}

// noteErased is told of every row that is sent.
func (w *world) noteErased(f fact) {
	if w.running != nil && w.hasErased(f) && !w.isLabelOfAReturn(f.key) {
		w.running.wroteErased = &f
	}
}

// isLabelOfAReturn reports whether a record after the erasures has a label's value. Its writer stores that beside the erased label.
func (w *world) isLabelOfAReturn(key factKey) bool {
	if key.table != "labels" {
		return false
	}
	hasValue := func(e simEvent) bool {
		return e.day == key.day && bytes.Contains(e.value, fmt.Appendf(nil, `"shade":%q`, key.member))
	}
	for partition, log := range w.logs {
		if slices.ContainsFunc(log[w.erased.End(0, int32(partition)):w.ends[partition]], hasValue) {
			return true
		}
	}
	return false
}

// checkWillSweep follows a flush. A writer that stored an erased id must know that it may have, unless it has crashed.
func (w *world) checkWillSweep(owner *writer) {
	willSweep := false
	_ = owner.unswept.Drain(func(rows []erasure.Unconfirmed) error {
		willSweep = slices.ContainsFunc(rows, func(u erasure.Unconfirmed) bool { return slices.ContainsFunc(w.store.erasures, u.Lacks) })
		return nil
	})
	if owner.wroteErased != nil && !willSweep && w.wrong == nil {
		w.wrong = fmt.Errorf("a writer stored %+v, which is erased, and will not sweep after itself", *owner.wroteErased)
	}
	if owner.wroteErased != nil {
		w.lateErased++
	}
	owner.wroteErased = nil
}

// flushAfter counts all that a new session may, changes an entry of the registry, and reports whether the flush then stored a checkpoint.
func (w *world) flushAfter(t *testing.T, worker *Worker, entry string) bool {
	s, err := w.open(worker)
	if err != nil {
		t.Fatal(err)
	}
	w.countAll(s)
	w.store.durable.merge([]fact{{key: registryKey(entry), version: w.store.durable.version(registryKey(entry)) + 2}})
	before := worker.ticket.Last
	if err := s.flush(context.Background()); err != nil && !errors.Is(err, errReopen) {
		t.Fatal(err)
	}
	return worker.ticket.Last != before
}

func TestOnlyACloseStopsEveryCheckpoint(t *testing.T) {
	base := simBase(t)
	synctest.Test(t, func(t *testing.T) {
		for entry, want := range map[string][]bool{
			"erasures": {false, true, false, true}, "failure": {false, true, false, true}, "closed": {false, false, false, false},
		} {
			w := newWorld(base, 3)
			w.store.pause = func() bool { return true }
			worker := w.newWriter().Worker
			var got []bool
			for turn := range int64(len(want)) {
				w.ends[0] = 5 + 5*turn
				got = append(got, w.flushAfter(t, worker, entry))
			}
			if !slices.Equal(got, want) {
				t.Errorf("with a change of %q before each, the flushes that stored a checkpoint are %v", entry, got)
			}
		}
	})
}

// Random schedules seldom line these steps up.
func TestUsersComeBackAtTheWorstMoments(t *testing.T) {
	base := simBase(t)
	synctest.Test(t, func(t *testing.T) {
		countAndFlush := func(w *world, worker *Worker, meanwhile func()) {
			s, err := w.open(worker)
			if err != nil {
				t.Fatal(err)
			}
			meanwhile()
			w.countAll(s)
			_ = s.flush(context.Background()) // it may be dropped
		}
		for name, play := range map[string]func(*world){
			"during a limited session": func(w *world) {
				worker := w.newWriter().Worker
				worker.outdated = true
				countAndFlush(w, worker, w.erase)
			},
			"after a late writer has stored their old totals": func(w *world) {
				countAndFlush(w, w.newWriter().Worker, func() {})
				old := slices.Clone(w.store.durable.rows)
				w.erase()
				w.store.durable.merge(old)
				countAndFlush(w, w.newWriter().Worker, func() {})
			},
		} {
			for seed := range uint64(200) {
				if !newWorld(base, seed).erasing {
					continue
				}
				_, err := simulateWith(base, seed, func(w *world) {
					w.store.pause = func() bool { return true }
					play(w)
				})
				if err != nil {
					t.Fatalf("%s, with the seed %d: %v", name, seed, err)
				}
			}
		}
	})
}
