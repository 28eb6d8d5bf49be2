package registry

import (
	"math/rand/v2"
	"testing"

	"github.com/headcount/headcount/internal/calendar"
)

func TestEachOpenDayIsCountedByItsOwnerAlone(t *testing.T) {
	const days = 6
	random := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		h := &History{Revisions: []Revision{{ID: 1, Live: true}}, Closed: calendar.Day(random.IntN(4))}
		for range random.IntN(6) {
			r := Revision{ID: random.Uint64(), Update: 1 + random.Uint64N(4), From: calendar.Day(random.IntN(days))}
			r.Live = random.IntN(2) == 0
			r.Rebuild = r.From == 0 && random.IntN(2) == 0
			h.Add(r)
		}
		for day := range calendar.Day(days) {
			var live []Revision
			for _, r := range h.Revisions {
				if span, some := h.Counted(r); some && r.Live && span.From <= day && day <= span.To {
					live = append(live, r)
				}
			}
			// A closed day must have one too, to reject its events.
			if len(live) != 1 || day >= h.Closed && live[0].ID != h.Owner(day).ID || h.Replaced(live[0]) {
				t.Fatalf("day %d of %+v is counted by %+v", day, h, live)
			}
		}
		// Whatever is pending, the last word is the newest revision's.
		if newest := h.Revisions[len(h.Revisions)-1]; !newest.Live && !h.Pending(newest) {
			t.Fatalf("the newest of %+v is not pending", h)
		}
	}
}

func TestAnUpdateDoesNotCancelARebuild(t *testing.T) {
	rebuild, update := Revision{ID: 2, Update: 1, Rebuild: true}, Revision{ID: 3, Update: 2}
	h := &History{Revisions: []Revision{{ID: 1, Live: true}, rebuild, update}}
	if !h.Pending(rebuild) {
		t.Error("a set would keep what the rebuild was to take away")
	}
	h.Add(Revision{ID: 4, Update: 3, Rebuild: true})
	if h.Pending(rebuild) || h.Pending(update) {
		t.Error("both would be counted for nothing")
	}
}
