package dict

import "unsafe"

// Counting an event is a chain of cache misses: slot, entry, value. A queue takes a hundred events
// down that chain side by side, with loops that only load, so that the misses overlap.
const (
	QueueLength = 128
	queueBytes  = 16 << 10
)

// CachedKeys is how many entries a dict may have and still be near the CPU. Up to there a queue would only add work.
const CachedKeys = 2 << 10

// Queue holds (group, text) pairs that are not in their dict yet, each with a value.
type Queue[T any] struct {
	items []Queued[T]
	text  []byte
}

type Queued[T any] struct {
	ID               uint32
	Value            T
	hash, group, end uint32
}

// Add reports whether the queue is full.
func (q *Queue[T]) Add(group uint32, text []byte, value T) bool {
	q.text = append(q.text, text...)
	q.items = append(q.items, Queued[T]{})
	item := &q.items[len(q.items)-1] // filled in place, as copying fields that were just written stalls the CPU
	item.hash, item.group, item.end, item.Value = hashOf(group, text), group, uint32(len(q.text)), value
	return len(q.items) == QueueLength || len(q.text) > queueBytes
}

// Settle interns the pairs, and returns them with their ids. They are valid until the next Add.
func (q *Queue[T]) Settle(d *Dict) []Queued[T] {
	items := q.items
	if mask := uint32(len(d.slots) - 1); len(d.slots) > 0 {
		for i := range items {
			items[i].ID = uint32(d.slots[items[i].hash&mask])
		}
		var loaded byte
		for i := range items {
			ref := max(items[i].ID, 1) - 1
			loaded += d.chunks[ref>>chunkShift][ref&(1<<chunkShift-1)*8]
		}
		Keep(loaded)
	}
	start := uint32(0)
	for i := range items {
		item := &items[i]
		item.ID, start = d.internHashed(item.hash, item.group, q.text[start:item.end]), item.end
	}
	q.items, q.text = items[:0], q.text[:0]
	return items
}

func (q *Queue[T]) Size() int { return cap(q.items)*int(unsafe.Sizeof(Queued[T]{})) + cap(q.text) }

// Keep stops the compiler from dropping loads that were made only to warm the cache.
//
//go:noinline
func Keep(byte) {}
