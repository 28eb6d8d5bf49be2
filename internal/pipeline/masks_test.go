package pipeline

import (
	"slices"
	"testing"
	"time"

	"github.com/headcount/headcount/internal/erasure"
	"github.com/headcount/headcount/internal/kinds/kind"
	"github.com/headcount/headcount/sinks"
)

var keys = erasure.NewKeys("a secret")

// erasing has ann erased from the records before a position.
func erasing(end int64) Setup {
	e := erasure.New(keys, []string{"ann"})
	e.ID, e.At, e.Scope, e.Ends = 1, time.Now(), new(erasure.Scope), map[uint64][]int64{0: {end}}
	return Setup{Keys: keys, Erased: erasure.NewSet(keys, []*erasure.Erasure{e})}
}

// members lists the ids in the first revision's rows of site totals, and the tables of those rows.
func (r *rig) members() (ids, tables []string) {
	r.rows(0, func(table *kind.Table, row kind.Row) {
		tables = append(tables, table.Name)
		if members, has := row.(kind.Members); has && row.About().Key == "" && table.Name != "tokens" {
			members.EachMember(nil, func(id []byte) { ids = append(ids, string(id)) })
		}
	})
	slices.Sort(tables)
	return ids, slices.Compact(tables)
}

func TestAnErasedKeyAddsOnlyToTheTotalUntilItReturns(t *testing.T) {
	r := newRig(t, erasing(2), revisions(t, nil, "likes")...)
	equal(t, r.count(slices.Repeat(records(`{"type":"like","item":"ann"}`), 3)...), sinks.Tally{Counted: 3})
	equal(t, r.scores(0), map[string]int64{"": 3, "ann": 1})
}

func TestAnErasedVisitorIsSketchedAndLeavesATokenButNoID(t *testing.T) {
	r := newRig(t, erasing(2), revisions(t, nil, "visitors")...)
	r.count(records(`{"type":"page_view","page":"/","user":"ann"}`, `{"type":"page_view","page":"/","user":"bob"}`)...)
	ids, tables := r.members()
	equal(t, [][]string{ids, tables}, [][]string{{"bob"}, {"packs", "sketches", "tokens"}})
}

func TestAnErasedMemberJoinsNoSet(t *testing.T) {
	r := newRig(t, erasing(1), revisions(t, nil, "followers")...)
	equal(t, r.count(records(`{"type":"follow","target":"bob","user":"ann"}`)...), sinks.Tally{Counted: 1})
	r.rows(0, func(_ *kind.Table, row kind.Row) { t.Errorf("stored %+v", row) })
}

func TestNoLetterHasAnErasedID(t *testing.T) {
	const ann, bob = `{"type":"like","user":"ann"}`, `{"type":"like","user":"bob"}`
	r := newRig(t, erasing(2), revisions(t, nil, "likes")...)
	equal(t, r.count(records(ann, bob, ann)...), sinks.Tally{Rejected: 3})
	var positions []int64
	for _, letter := range r.Outcomes.Letters {
		positions = append(positions, letter.Position)
	}
	equal(t, positions, []int64{1, 2})
}

func TestAHashedAuditKeepsAnAlias(t *testing.T) {
	hashed := settings{"audit.ids": "hashed", "id_secret": "a secret that is long enough for this"}
	r := newRig(t, Setup{Keys: keys}, revisions(t, hashed, "visitors")...)
	r.count(records(`{"type":"page_view","page":"/","user":"ann"}`)...)
	ids, _ := r.members()
	equal(t, ids, []string{string(keys.AppendAlias(nil, []byte("ann")))})
}

func TestAnErasedKeyGoesFromAnArrayAndTheOthersStay(t *testing.T) {
	r := newRig(t, erasing(3), revisions(t, nil, "followers", "likes")...)
	r.count(records(`{"type":"like","item":["ann","bob","al"]}`, `{"type":"like","item":["ann"]}`,
		`{"type":"follow","target":["ann","bob"],"user":"cy"}`)...)
	equal(t, r.scores(1), map[string]int64{"": 2, "al": 1, "bob": 1})
	var followed []string
	r.rows(0, func(_ *kind.Table, row kind.Row) { followed = append(followed, row.About().Key) })
	equal(t, followed, []string{"bob"})
}
