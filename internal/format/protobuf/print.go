package protobuf

import (
	"slices"

	"github.com/headcount/headcount/internal/format"
)

// place is where a field occurs: its slot, then its offset in the record. Sorting places brings a field's occurrences together
// in the order of the wire, so merging messages copies none of the record.
type place uint64

func (at place) slot() int   { return int(at >> 32) }
func (at place) offset() int { return int(uint32(at)) }

// printer makes JSON of a record that the checker has passed, so it meets no fault in reading.
type printer struct {
	record []byte
	out    []byte
	limit  int     // on the length of out
	places []place // a stack, with the fields of each message that is being printed
	buffer []byte
	err    error
}

// AppendJSON prints fields in declared order, and maps in the order of their keys' text.
func (m *message) AppendJSON(dst, record []byte) ([]byte, error) {
	p := printer{record: record, out: dst, limit: len(dst) + format.MaxJSONBytes, places: make([]place, 0, 32)}
	p.message(m, p.load(m, record, 1), 1)
	if p.failed() {
		return dst, p.err
	}
	return p.out, nil
}

func (p *printer) failed() bool {
	if p.err == nil && len(p.out) > p.limit {
		p.err = format.ErrJSONSize
	}
	return p.err != nil
}

// load checks a message that no check has been through, and returns the places of its fields.
func (p *printer) load(m *message, b []byte, depth int) []place {
	if p.failed() {
		return nil
	}
	if p.err = new(checker).checkMessage(m, b, depth); p.err != nil {
		return nil
	}
	start := len(p.places)
	p.push(m, b)
	slices.Sort(p.places[start:])
	return p.places[start:]
}

// merge returns the places of the fields in some occurrences of a message.
func (p *printer) merge(m *message, run []place) []place {
	start := len(p.places)
	for _, at := range run {
		p.push(m, p.token(at).data)
	}
	slices.Sort(p.places[start:])
	return p.places[start:]
}

func (p *printer) push(m *message, b []byte) {
	var t token
	for len(b) > 0 {
		offset := cap(p.record) - cap(b) // Every b is a slice of the record, and keeps its capacity.
		b, _ = t.read(b, 0)
		if f := m.field(&t); f != nil {
			if len(p.places) == cap(p.places) { // Append alone grows by a quarter, which would allocate five times what is needed.
				p.places = slices.Grow(p.places, len(p.places))
			}
			p.places = append(p.places, place(f.slot)<<32|place(offset))
		}
	}
}

func (p *printer) token(at place) (t token) {
	_, _ = t.read(p.record[at.offset():], 0)
	return t
}

// next returns the first field among some places, and the occurrences of it that count.
func (p *printer) next(m *message, places []place) (f *field, run, rest []place) {
	end := 1
	for end < len(places) && places[end].slot() == places[0].slot() {
		end++
	}
	start := 0
	f = m.fields[places[0].slot()]
	if f.oneof {
		start = end - 1
		number := p.token(places[start]).number
		for start > 0 && p.token(places[start-1]).number == number {
			start--
		}
		f = m.numbered.get(number)
	}
	return f, places[start:end], places[end:]
}

// members prints the fields of a message, inside an object that is open.
func (p *printer) members(m *message, places []place, depth int) {
	defaults := m.defaults
	for len(places)+len(defaults) > 0 && !p.failed() {
		var f *field
		var run []place
		if len(places) == 0 || len(defaults) > 0 && defaults[0].slot < places[0].slot() {
			f = defaults[0]
		} else {
			f, run, places = p.next(m, places)
		}
		if len(defaults) > 0 && defaults[0] == f {
			defaults = defaults[1:]
		}
		p.name([]byte(f.name))
		p.field(f, run, depth)
	}
}

// field prints the value of a field that occurs at some places, or at none.
func (p *printer) field(f *field, run []place, depth int) {
	depth += f.levels
	switch {
	case f.isMap:
		p.entries(f, run, depth)
	case f.list:
		p.items(f, run, depth)
	case f.message != nil:
		p.nested(f.message, run, depth)
	case len(run) == 0:
		p.value(f.settle(f.value(f.fallback, &p.buffer)))
	default:
		last := p.token(run[len(run)-1])
		p.value(f.settle(f.value(&last.raw, &p.buffer)))
	}
}

func (p *printer) nested(m *message, run []place, depth int) {
	start := len(p.places)
	p.message(m, p.merge(m, run), depth)
	p.places = p.places[:start]
}

// comma comes before each member or item.
func (p *printer) comma() {
	if last := p.out[len(p.out)-1]; last != '{' && last != '[' {
		p.out = append(p.out, ',')
	}
}

func (p *printer) name(name []byte) {
	p.comma()
	p.out = append(format.AppendString(p.out, name), ':')
}

func (p *printer) value(v format.Value) { p.out = format.AppendValue(p.out, v) }
