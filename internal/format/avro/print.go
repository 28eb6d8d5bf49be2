package avro

import "github.com/headcount/headcount/internal/format"

// printer appends a record as JSON.
type printer struct {
	reader
	speller speller
	out     []byte
	limit   int // of the length of out
}

// AppendJSON keeps nulls and repeated map keys, in the record's order.
func (s *schema) AppendJSON(dst, record []byte) ([]byte, error) {
	p := printer{reader: reader{data: s.datum(record)}, out: dst, limit: len(dst) + format.MaxJSONBytes}
	p.value(s.root, 0)
	if err := p.end(); err != nil {
		return dst, err
	}
	return p.out, nil
}

func (p *printer) value(n *node, depth int) {
	n = p.resolve(n)
	switch n.kind {
	case kindRecord:
		p.record(n, depth)
	case kindMap:
		p.out = append(p.out, '{')
		p.blocks(depth, func() { p.member(p.take(p.long()), n.item, depth) })
		p.close('}')
	case kindArray:
		p.out = append(p.out, '[')
		p.blocks(depth, func() {
			p.value(n.item, depth+1)
			p.out = append(p.out, ',')
		})
		p.close(']')
	default:
		p.out = format.AppendValue(p.out, p.speller.scalar(&p.reader, n))
	}
	if len(p.out) > p.limit {
		p.fail(format.ErrJSONSize)
	}
}

func (p *printer) record(n *node, depth int) {
	p.admit(uint64(len(n.fields)), depth)
	p.out = append(p.out, '{')
	for i := 0; i < len(n.fields) && p.err == nil; i++ {
		p.member([]byte(n.fields[i].key), n.fields[i].node, depth)
	}
	p.close('}')
}

func (p *printer) member(key []byte, n *node, depth int) {
	p.out = append(format.AppendString(p.out, key), ':')
	p.value(n, depth+1)
	p.out = append(p.out, ',')
}

// close puts a bracket in place of the last item's comma.
func (p *printer) close(bracket byte) {
	if last := len(p.out) - 1; p.out[last] == ',' {
		p.out = p.out[:last]
	}
	p.out = append(p.out, bracket)
}
