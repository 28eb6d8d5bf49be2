package worker

import (
	"testing"

	"github.com/headcount/headcount/internal/registry"
)

func TestAStrayIsRejectedOnALaneThatLacksTheEarlierRevision(t *testing.T) {
	w := newWorld(baseWith(t, nil), 1)
	w.store.pause = func() bool { return true }
	earlier := w.likes()
	earlier.Dedupe, earlier.SchemaRegistry = nil, false
	later := earlier
	later.ID, later.Days.From, later.DateOrder = updatedID, firstDay+100, "mdy"
	w.plan.Metrics, w.base.join = []registry.Counted{earlier, later}, -1 // so that no two share a lane
	w.logs = [][]simEvent{{
		{value: []byte(`{"type":"like","item":"a","ts":"08/01/1999"}`)},
		{value: []byte(`{"type":"like","item":"a","ts":"1999-08-01"}{"type":"like","item":"a","ts":"08/01/1999"}`)},
		{value: []byte(`{"type":"like","ts":"1999-08-01"}`)}, // the earlier revision answers for this itself
	}}
	w.starts, w.ends = []int64{0}, []int64{3}
	s, err := w.open(w.newWriter().Worker)
	if err != nil {
		t.Fatal(err)
	}
	w.count(s.counters[0], s.lanes[1], 3, w.store.pause)
	letters := s.takeSnapshot().Letters
	if len(letters) != 2 || letters[0].Position != 0 || letters[1].Event != 2 || letters[1].Metrics[0] != updatedID {
		t.Errorf("got %+v", letters)
	}
}
