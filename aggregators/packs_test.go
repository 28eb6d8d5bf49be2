package aggregators

import (
	"fmt"
	"hash/crc32"
	"maps"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/headcount/headcount/internal/metric"
)

func TestOnlyLargeKeysGoIntoBuckets(t *testing.T) {
	const users = slab * 5 / 4
	w := NewWindows(&metric.Definition{Kind: "bitmap"}, 0, nil)
	for i := range users {
		e := Event{Key: []byte("large"), Member: fmt.Appendf(nil, "00000000-0000-0000-0000-1%011d", i)}
		if i%7 == 0 {
			e.Member = fmt.Append(nil, "user ", i)
		}
		if i < 3 {
			e.Key = []byte("small")
		}
		must(t, w.Add(&e))
		if i > 2*bucketsFrom { // one that came before its key was large may be sent once more
			must(t, w.Add(&e))
		}
	}
	members, smallRows := map[string]int{}, 0
	for row := range w.Snapshot()[0].All {
		members[row.Key] += len(row.UUIDs) + len(row.Names)
		if row.Key == "small" {
			smallRows++
			continue
		}
		all := append([]string(nil), row.Names...)
		for _, id := range row.UUIDs {
			all = append(all, string(id[:]))
		}
		for _, member := range all {
			if crc32.ChecksumIEEE([]byte(member))%1024 != uint32(row.Bucket) {
				t.Fatalf("%q is in bucket %d", member, row.Bucket)
			}
		}
	}
	if want := map[string]int{"": users, "large": users - 3, "small": 3}; !maps.Equal(members, want) || smallRows != 1 {
		t.Errorf("members %v, and %d rows for the small key", members, smallRows)
	}
}

func TestCutGivesAMemberARow(t *testing.T) {
	events := randomEvents(rand.New(rand.NewPCG(1, 0)), 2000)
	w, s := NewWindows(&metrics[1], 0, nil), newStore()
	for i := range events {
		must(t, w.Add(&events[i]))
	}
	for _, rows := range w.Cut() {
		if rows.Shape != Bitmaps {
			t.Fatalf("rows of shape %d", rows.Shape)
		}
		s.write([]Rows{rows})
	}
	if !maps.Equal(s.facts, plain(&metrics[1], events)) {
		t.Error("the stored facts differ from the true ones")
	}
}

func TestLongKeysAreNotHeldPastAFlush(t *testing.T) {
	w := NewWindows(&metrics[0], 10_000, nil)
	for i := range 1000 {
		must(t, w.Add(&Event{Position: int64(i), Key: fmt.Append([]byte(strings.Repeat("x", 8000)), i), Amount: 1}))
	}
	before := w.Size()
	w.Snapshot()
	w.Ack()
	if before < 8_000_000 || w.Size() > 200_000 {
		t.Errorf("%d bytes before the flush, and %d after", before, w.Size())
	}
}
