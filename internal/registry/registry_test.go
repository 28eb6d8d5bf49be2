package registry

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/internal/metric"
)

// of takes entries in the order in which they were written.
func of(t *testing.T, entries ...Entry) *Registry {
	t.Helper()
	entries = slices.Clone(entries)
	slices.Reverse(entries)
	r, err := Of(entries)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func likesOf(types ...string) metric.Definition {
	return metric.Definition{Name: "likes", Kind: "zset", Types: types}
}

func defining(m metric.Definition) Entry { return NewEntry("metric", m.Name, 1, m.Stored()) }

func revising(r Revision) Entry { return NewEntry("revision", fmt.Sprint(r.Update), 1, metric.JSON(r)) }

func makingLive(revision Entry) Entry { return NewEntry("live", fmt.Sprint(revision.ID), 1, "") }

func TestWhichEntriesMakeWorkersStartOver(t *testing.T) {
	first := defining(likesOf("like"))
	before := of(t, first)
	for _, c := range []struct {
		added            Entry
		version, barrier bool
	}{
		{NewEntry(Bookkeeping, "purged", 1, "x"), false, false},
		{NewEntry("erasures", "", 1, "x"), true, false},
		{revising(Revision{History: first.ID, Update: 1, Text: first.Body}), true, false},
		{NewEntry("retention", "closed", 9, ""), true, true},
		{NewEntry("source", "events", 1, "{}"), true, true},
		{NewEntry("metric", "likes", 2, ""), true, true},
	} {
		after := of(t, first, c.added)
		if after.Equal(before) || (after.Version != before.Version) != c.version || (after.Barrier != before.Barrier) != c.barrier {
			t.Errorf("%+v does not hold", c)
		}
	}
}

func TestADropAndARebuildDiscardRevisions(t *testing.T) {
	first := defining(likesOf("like"))
	rebuild := revising(Revision{History: first.ID, Update: 1, Text: first.Body, Rebuild: true})
	if r := of(t, first, rebuild); len(r.Claims) != 2 || len(r.Discarded) != 0 {
		t.Errorf("while it is pending: %+v", r)
	}
	if r := of(t, first, rebuild, makingLive(rebuild)); len(r.Claims) != 1 || !slices.Equal(r.Discarded, []uint64{first.ID}) {
		t.Errorf("once it is live: %+v", r)
	}
	r := of(t, first, rebuild, NewEntry("metric", "likes", 2, ""))
	if len(r.Claims) != 0 || len(r.Discarded) != 2 || !r.Dropped["likes"] || !r.Knows("likes") {
		t.Errorf("after a drop: %+v", r)
	}
}

func TestOldAndNewSettingsCountAlike(t *testing.T) {
	was, is := likesOf("like"), likesOf("like", "fave")
	first := defining(was)
	update := revising(Revision{History: first.ID, Update: 1, Text: is.Stored(), From: 10})
	r := of(t, first, update, makingLive(update))
	for _, c := range []struct {
		settings metric.Definition
		want     string
	}{{was, "[like] from 0, [like fave] from 10"}, {is, "[like] from 0, [like fave] from 10"}, {likesOf("other"), ""}} {
		counted, err := r.Counted(&config.Config{Metrics: []metric.Definition{c.settings}})
		var got []string
		for _, m := range counted {
			got = append(got, fmt.Sprintf("%s from %d", m.Types, m.Days.From))
		}
		if err != nil || strings.Join(got, ", ") != c.want {
			t.Errorf("%s counts %q: %v", c.settings.Types, got, err)
		}
	}
}

func TestARevisionDefinesItsSettingsWhateverItsReader(t *testing.T) {
	settings, other := likesOf("like"), likesOf("like")
	other.Timezone = "Asia/Tokyo"
	for reader := metric.Reader1; reader <= metric.LatestReader; reader++ {
		stored := settings
		stored.Reader = reader
		if r := of(t, defining(stored)); r.Follows(settings) == nil || r.Follows(other) != nil {
			t.Errorf("version %d matches the wrong settings", reader)
		}
	}
}
