package json

import "github.com/headcount/headcount/internal/format"

// A producer writes the same names in much the same order every time. So the scanner remembers the text between two values as a step,
// and which steps have followed it. A run then only compares text and skips values, and knows nothing of JSON's grammar.
// It stops at whatever is new, rare or faulty, and leaves that to walk.go.

const (
	stepBytes = 64
	choices   = 4 // of a step's successor
	// These bound the memory where names never repeat, as in a map by id.
	mostStepsInContainer = 256
	mostSteps            = 4096
)

// container is an object or an array at one place in the records.
type container struct {
	node    *node // nil if no path leads into it
	depth   int
	isArray bool
	outer   *container // nil if its end is that of a call to walk
	steps   map[string]*step
	resume  step // stands for any member or item that has no step of its own
}

// step is a comma and a name up to where its value varies, or the like in an array, or a container's end. The assembly reads it too.
type step struct {
	text   [stepBytes]byte
	next   [choices]*step // nil from the first that is not known yet
	length uint32
	start  uint32      // where the value's text begins in it
	target uint32      // its place among the targets, or 0 if no path leads to the value
	typ    format.Type // String and Integer say that a string or a number follows the text

	linked uint8 // how many steps have been put into next
	opens  bool
	in     *container // after it; nil after the outermost one's end
}

// target is where a step's value goes.
type target struct {
	*slot
	inner *node // the slot's, if paths lead on from it
	depth int
}

// find is a value that a run has passed, and that a path leads to. The assembly takes it to have 16 bytes.
type find struct {
	target     uint32
	start, end uint32 // a string's quotes are left out
	typ        format.Type
}

// memory is what a scanner has learnt.
type memory struct {
	entries map[entry]*step
	root    *step // the entry of a record, which spares it the map
	targets []target
	count   int
	finds   [64]find
	held    int // so many finds are still being stored, as one of them may be a string with JSON in it
}

// entry says at what a call to walk starts.
type entry struct {
	node    *node
	depth   int
	isArray bool
}

func (m *memory) enter(at entry) *step {
	if m.entries == nil {
		m.entries, m.targets = map[entry]*step{}, make([]target, 1)
	}
	if m.entries[at] == nil {
		m.entries[at] = &step{opens: true, in: newContainer(at, nil)}
	}
	return m.entries[at]
}

func newContainer(at entry, outer *container) *container {
	c := &container{node: at.node, depth: at.depth, isArray: at.isArray, outer: outer, steps: map[string]*step{}}
	c.resume.in = c
	return c
}

// follow returns the step that some text is, and makes it a successor of another. It returns nil if there is no room for it.
// The text's meaning is taken only the first time.
func (m *memory) follow(from *step, text []byte, meaning func() *step) *step {
	c := from.in
	to := c.steps[string(text)]
	if to == nil {
		if len(text) > stepBytes || len(c.steps) >= mostStepsInContainer || m.count >= mostSteps {
			return nil
		}
		to = m.add(c, text, meaning())
	}
	from.link(to)
	return to
}

func (m *memory) add(c *container, text []byte, added *step) *step {
	added.length = uint32(copy(added.text[:], text))
	c.steps[string(text)] = added
	m.count++
	return added
}

func (from *step) link(to *step) {
	for _, known := range from.next {
		if known == to {
			return
		}
	}
	from.next[from.linked%choices] = to
	from.linked++
}

// runPortably takes steps for as long as one fits. It returns the last, the index after it, and how many finds it has filled.
func runPortably(at *step, b []byte, i int, finds []find) (_ *step, end, found int) {
	for found < len(finds) {
		next, end, typ := at.successor(b, i)
		if next == nil {
			break
		}
		if next.target > 0 {
			finds[found] = find{next.target, uint32(i) + next.start, uint32(end), typ}
			if next.typ == format.String {
				finds[found].end--
			}
			found++
		}
		at, i = next, end
	}
	return at, i, found
}

// successor returns the step that fits at an index, if any, with the end and the type of its value.
func (from *step) successor(b []byte, i int) (_ *step, end int, typ format.Type) {
	for _, next := range &from.next {
		if next == nil {
			break
		}
		if end, typ = i+int(next.length), next.typ; end > len(b) || string(b[i:end]) != string(next.text[:next.length]) {
			continue
		}
		switch {
		case typ == format.String:
			end, typ = scanString(b, end-1)
		case typ == format.Integer && end < len(b):
			end, typ = scanNumber(b, end)
		case typ == format.Integer:
			continue
		}
		if end >= 0 {
			return next, end, typ
		}
	}
	return nil, 0, format.Absent
}
