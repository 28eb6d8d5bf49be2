package avro

import (
	"github.com/headcount/headcount/internal/format"
	"github.com/headcount/headcount/internal/format/digits"
)

// Most fields are plain: a null, a positive integer, a timestamp, a symbol or a string, which at most one path ends at.
// They are read in one tight loop, which spares each of them several calls. All else, faults included, is left to pick.go.

// plainFields takes the fields from the index on, and returns the index of the first that is not plain.
func (p *picker) plainFields(fields []plannedField, index int) int {
	data := p.data
	for ; index < len(fields); index++ {
		f, at := &fields[index], p.at
		if at >= len(data) {
			break
		}
		n := f.typ
		if n.kind == kindUnion {
			c := data[at]
			if c&0x81 != 0 || int(c>>1) >= len(n.branches) {
				break
			}
			n, at = n.branches[c>>1], at+1
		}
		if n.kind == kindNull {
			p.at = at
			continue
		}
		if f.intricate || at >= len(data) {
			break
		}
		u, end := uint64(data[at]), at+1
		if u >= 0x80 {
			if len(data) < 8 {
				break
			}
			u, end = digits.Varint(digits.WordAt(data, at), at)
		}
		if end > len(data) {
			break
		}
		x := int64(u>>1) ^ -int64(u&1)
		switch {
		case n.kind == kindString && n.meaning == asItself && uint64(x) <= uint64(len(data)-end):
			text := data[end : end+int(x) : end+int(x)]
			end += len(text)
			if f.into != nil {
				if !format.IsValid(text) {
					return index
				}
				f.into.Text, f.into.Type = text, format.String
			}
		case n.kind == kindEnum && uint64(x) < uint64(len(n.symbols)):
			if f.into != nil {
				f.into.Text, f.into.Type = n.symbols[x], format.String
			}
		case n.kind != kindLong && (n.kind != kindInt || x != int64(int32(x))):
			return index
		case f.into == nil:
		case n.meaning == asItself && x > 0 && x <= digits.MostPrinted:
			f.into.Text, f.into.Type = digits.Print(&f.buffer, uint64(x)), format.Integer
		case n.meaning == asTimestamp:
			micros, ok := n.micros(x)
			if !ok {
				return index
			}
			f.into.Text, f.into.Type = format.AppendMoment(f.buffer[:0], micros), format.Moment
		default:
			return index
		}
		p.at = end
	}
	return index
}
