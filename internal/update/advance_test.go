package update

import (
	"testing"

	"github.com/headcount/headcount/internal/registry"
)

func TestARevisionFailsIfItsDaysWereClosedFirst(t *testing.T) {
	h := &registry.History{Closed: 10}
	for r, fails := range map[*registry.Revision]bool{
		{From: 10}: false, {From: 9, Closed: 5}: true, {Closed: 10}: false, {Closed: 9, Forced: true}: true,
	} {
		if got := failure(h, *r, nil); (got != "") != fails {
			t.Errorf("%+v: %q", r, got)
		}
	}
}

func TestOnlyMissedRecordsLetASecondTryBeForced(t *testing.T) {
	for leg, want := range map[Leg]bool{{Missed: true}: true, {}: false} {
		h := &registry.History{Revisions: []registry.Revision{{Live: true}, {Update: 1}}}
		h.Revisions[1].Failure = failure(h, h.Revisions[1], Progress{leg})
		if hasMissedRecords(h) != want {
			t.Errorf("after %+v: %t", leg, !want)
		}
	}
}
