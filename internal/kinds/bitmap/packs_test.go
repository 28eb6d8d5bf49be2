package bitmap

import (
	"fmt"
	"hash/crc32"
	"maps"
	"testing"

	"github.com/headcount/headcount/internal/metric"
)

func TestOnlyLargeKeysGoIntoBuckets(t *testing.T) {
	const users = slab * 5 / 4
	w := new(packWindow)
	for i := range users {
		e := metric.Event{Key: []byte("large"), Member: fmt.Appendf(nil, "00000000-0000-0000-0000-1%011d", i)}
		if i%7 == 0 {
			e.Member = fmt.Append(nil, "user ", i)
		}
		if i < 3 {
			e.Key = []byte("small")
		}
		_ = w.Add(&e, 0)
		if i > 2*bucketsFrom { // one that came before its key was large may be sent once more
			_ = w.Add(&e, 0)
		}
	}
	members, smallRows := map[string]int{}, 0
	for row := range w.Snapshot(0) {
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
