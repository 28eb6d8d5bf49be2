package redismove

import (
	"testing"

	"github.com/headcount/headcount/internal/registry"
)

func TestAnOlderRevisionThatGoesLiveChangesTheRows(t *testing.T) {
	first, pending, newest := registry.Revision{ID: 1, Live: true}, registry.Revision{ID: 2, From: 1}, registry.Revision{ID: 3, From: 5}
	newest.Live = true
	before := &registry.History{Revisions: []registry.Revision{first, newest}}
	after := &registry.History{Revisions: []registry.Revision{first, pending, newest}}
	if !showSameRows(before, after) {
		t.Error("a pending revision was taken for a change")
	}
	after.Revisions[1].Live = true
	if showSameRows(before, after) {
		t.Error("the change went unnoticed")
	}
}
