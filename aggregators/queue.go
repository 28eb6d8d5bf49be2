package aggregators

import "unsafe"

// Counting an event is a chain of cache misses: slot, entry, value. A queue takes a hundred events
// down that chain side by side, with loops that only load, so that the misses overlap.
const (
	queueLength = 128
	queueBytes  = 16 << 10
)

// cachedKeys is how many entries a dict may have and still be near the CPU. Up to there a queue would only add work.
const cachedKeys = 2 << 10

// queue holds (group, text) pairs that are not in their dict yet, each with a value.
type queue[T any] struct {
	items []queued[T]
	text  []byte
}

type queued[T any] struct {
	id, hash, group, end uint32
	value                T
}

// add reports whether the queue is full.
func (q *queue[T]) add(group uint32, text []byte, value T) bool {
	q.text = append(q.text, text...)
	q.items = append(q.items, queued[T]{hash: hashOf(group, text), group: group, end: uint32(len(q.text)), value: value})
	return len(q.items) == queueLength || len(q.text) > queueBytes
}

// settle interns the pairs, and returns them with their ids. They are valid until the next add.
func (q *queue[T]) settle(d *dict) []queued[T] {
	items := q.items
	if mask := uint32(len(d.slots) - 1); len(d.slots) > 0 {
		for i := range items {
			items[i].id = uint32(d.slots[items[i].hash&mask])
		}
		var loaded byte
		for i := range items {
			ref := max(items[i].id, 1) - 1
			loaded += d.chunks[ref>>chunkShift][ref&(1<<chunkShift-1)*8]
		}
		keep(loaded)
	}
	start := uint32(0)
	for i := range items {
		item := &items[i]
		item.id, start = d.internHashed(item.hash, item.group, q.text[start:item.end]), item.end
	}
	q.items, q.text = items[:0], q.text[:0]
	return items
}

func (q *queue[T]) size() int { return cap(q.items)*int(unsafe.Sizeof(queued[T]{})) + cap(q.text) }

// keep stops the compiler from dropping loads that were made only to warm the cache.
//
//go:noinline
func keep(byte) {}
