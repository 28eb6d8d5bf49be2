package protobuf

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/headcount/headcount/internal/format"
)

// message prints a message in its shape, given the places of its fields.
func (p *printer) message(m *message, places []place, depth int) {
	switch {
	case m.shape == jsonStruct || m.shape == jsonList:
		p.field(m.fields[0], places, depth)
		return
	case m.shape == jsonValue:
		p.held(m, places, depth)
		return
	case m.shape.scalar():
		parts := p.parts(places)
		if v := m.scalar(&parts, &p.buffer); v.Type != format.Absent {
			p.value(v)
			return
		}
	}
	p.out = append(p.out, '{')
	if m.shape != anyMessage || !p.unpack(m.file, p.parts(places), depth+1) {
		p.members(m, places, depth)
	}
	p.out = append(p.out, '}')
}

func (p *printer) parts(places []place) (all parts) {
	for _, at := range places {
		all[at.slot()] = p.token(at).raw
	}
	return all
}

// held prints what a google.protobuf.Value holds.
func (p *printer) held(m *message, places []place, depth int) {
	if len(places) > 0 {
		if f, run, _ := p.next(m, places); f.enum == nil {
			p.field(f, run, depth)
			return
		}
	}
	p.out = append(p.out, "null"...)
}

// unpack prints the members of an Any, if its type is known. As in protojson, a well-known type goes under "value".
func (p *printer) unpack(file *File, all parts, depth int) bool {
	url, content := all[0].data, all[1].data
	m := file.packed(url)
	if m == nil {
		return false
	}
	p.name([]byte("@type"))
	p.out = format.AppendString(p.out, url)
	start := len(p.places)
	places := p.load(m, content, depth)
	if m.shape == plain {
		p.members(m, places, depth)
	} else {
		p.name([]byte("value"))
		p.message(m, places, depth)
	}
	p.places = p.places[:start]
	return true
}

func (p *printer) items(f *field, run []place, depth int) {
	p.out = append(p.out, '[')
	for i := 0; i < len(run) && !p.failed(); i++ {
		if f.message != nil {
			p.comma()
			p.nested(f.message, run[i:i+1], depth)
			continue
		}
		t := p.token(run[i])
		if t.wire == f.wire {
			p.comma()
			p.value(f.value(&t.raw, &p.buffer))
			continue
		}
		for packed := t.data; len(packed) > 0 && !p.failed(); {
			packed, _ = t.readValue(packed, f.wire)
			p.comma()
			p.value(f.value(&t.raw, &p.buffer))
		}
	}
	p.out = append(p.out, ']')
}

// entries prints a map. Of the entries that share a key, the last wins.
func (p *printer) entries(f *field, run []place, depth int) {
	type entry struct{ index, start, end uint32 }
	var keys []byte
	entries := make([]entry, len(run))
	for i, at := range run {
		start := len(keys)
		keys = append(keys, f.keyOf(p.token(at).data, &p.buffer)...)
		entries[i] = entry{uint32(i), uint32(start), uint32(len(keys))}
	}
	key := func(e entry) []byte { return keys[e.start:e.end] }
	slices.SortFunc(entries, func(a, b entry) int { return cmp.Or(bytes.Compare(key(a), key(b)), cmp.Compare(b.index, a.index)) })
	entries = slices.CompactFunc(entries, func(a, b entry) bool { return bytes.Equal(key(a), key(b)) })

	p.out = append(p.out, '{')
	for _, e := range entries {
		if p.failed() {
			break
		}
		start := len(p.places)
		places := p.merge(f.message, run[e.index:e.index+1])
		firstValue, _ := slices.BinarySearch(places, place(f.mapValue().slot)<<32)
		p.name(key(e))
		p.field(f.mapValue(), places[firstValue:], depth)
		p.places = p.places[:start]
	}
	p.out = append(p.out, '}')
}
