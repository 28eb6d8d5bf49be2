package worker

import (
	"context"
	"errors"
	"slices"
	"strconv"

	"github.com/headcount/headcount/internal/base/cell"
	"github.com/headcount/headcount/internal/base/erasure"
)

var (
	simKeys = erasure.NewKeys("simulated")
	// erasedUsers has one of each form. The last is a key and a shade too.
	erasedUsers = []string{"1", "user 1", "00000000-0000-0000-0000-100000000001", "c"}
)

// erase records an erasure that covers the whole log, and sweeps.
func (w *world) erase() {
	e := erasure.New(simKeys, erasedUsers)
	e.Ends = map[uint64][]int64{0: slices.Clone(w.ends)}
	w.store.erasures = []*erasure.Erasure{e}
	w.erased = erasure.NewSet(simKeys, w.store.erasures)
	w.store.durable.merge([]fact{{key: registryKey("erasures"), version: 1}})
	w.sweep()
}

func (s *simStore) Erasures(_ context.Context, wanted func(*erasure.Erasure) bool) ([]*erasure.Erasure, error) {
	if !s.pause() {
		return nil, errCrashed
	}
	return slices.DeleteFunc(slices.Clone(s.erasures), func(e *erasure.Erasure) bool { return !wanted(e) }), nil
}

// erasedMember returns the member that a row has, if that was erased.
func erasedMember(key factKey) string {
	words, packs := key.table == "bitmaps" || key.table == "bitmap_cells", key.table == "packs" || key.table == "pack_cells"
	switch {
	case words && key.number == 1:
		return erasedUsers[0]
	case packs && key.member == erasedUsers[1]:
		return erasedUsers[1]
	case packs && key.member == "00000000000000000000100000000001":
		return erasedUsers[2]
	}
	return ""
}

func (w *world) hasErased(f fact) bool {
	if f.key.table == "letters" {
		at := erasure.Place{Partition: f.key.Partition, Position: int64(f.key.number)}
		return w.erased.Mentions(w.logs[at.Partition][at.Position].value, at)
	}
	if f.key.table == "labels" {
		return f.key.member == erasedUsers[3]
	}
	return f.key.key == erasedUsers[3] || erasedMember(f.key) != ""
}

// sweep does what the SQL does: it leaves a token for each audited member, and deletes.
func (w *world) sweep() {
	for _, f := range slices.Clone(w.store.durable.rows) {
		if f.key.table == "labels" && w.hasErased(f) {
			f.key.member = cell.Erased
			w.store.durable.merge([]fact{f})
		}
		member := erasedMember(f.key)
		if member == "" || f.key.key == erasedUsers[3] || w.plan.Metrics[f.key.Metric].Kind != "hll" {
			continue
		}
		token, _ := strconv.ParseUint(string(simKeys.AppendToken(nil, f.key.day, []byte(member))), 10, 64)
		f.key.table, f.key.member, f.key.number = "tokens", "", token
		w.store.durable.merge([]fact{f})
	}
	w.store.durable = w.store.durable.without(w.hasErased)
	w.store.visible = slices.DeleteFunc(w.store.visible, w.hasErased)
}

// noteErased is told of every row that is sent.
func (w *world) noteErased(f fact) {
	if w.erased != nil && w.running != nil && w.hasErased(f) {
		w.running.wroteErased = true
	}
}

// checkWillSweep follows a flush. A writer that stored an erased id must know that it may have, unless it has crashed.
func (w *world) checkWillSweep(owner *writer) {
	if owner.wroteErased && (owner.unconfirmed == nil || owner.unconfirmed.Plan.Erasures != 0) && w.wrong == nil {
		w.wrong = errors.New("a writer stored an erased id, and will not sweep after itself")
	}
	if owner.wroteErased {
		w.lateErased++
	}
	owner.wroteErased = false
}
