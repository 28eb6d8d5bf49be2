package redismove

import (
	"testing"

	"github.com/headcount/headcount/internal/base/revision"
)

func TestAnOlderRevisionThatGoesLiveChangesTheRows(t *testing.T) {
	first, pending, newest := revision.Revision{ID: 1, Live: true}, revision.Revision{ID: 2, From: 1}, revision.Revision{ID: 3, From: 5}
	newest.Live = true
	before := &revision.History{Revisions: []revision.Revision{first, newest}}
	after := &revision.History{Revisions: []revision.Revision{first, pending, newest}}
	if !showSameRows(before, after) {
		t.Error("a pending revision was taken for a change")
	}
	after.Revisions[1].Live = true
	if showSameRows(before, after) {
		t.Error("the change went unnoticed")
	}
}
