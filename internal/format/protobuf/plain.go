package protobuf

import (
	"encoding/binary"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/headcount/headcount/internal/format"
	"github.com/headcount/headcount/internal/format/digits"
)

// Most fields are plain: ASCII text, a positive integer, an enum, a Timestamp, or one that nobody wants. They are read here, eight
// bytes at a time, in one tight loop. All else, faults included, is left to pick.go.

const highs = 0x8080808080808080

var le = binary.LittleEndian

// plainFields takes fields from i on, and returns the index of the first that it leaves.
func (p *plan) plainFields(b []byte, i, end int) int {
	for len(b) >= 8 && i < end {
		head := digits.WordAt(b, i)
		tag, from := head&0xff, i+1
		if tag >= 0x80 { // A tag of more than two bytes comes out too large for the table.
			tag, from = tag&0x7f|head&0xff00>>1, i+2
			head >>= 8
		}
		if tag >= uint64(len(p.byTag.low)) || from >= end {
			return i
		}
		s := p.byTag.low[tag]
		if s == nil || p.seen&s.once != 0 {
			return i
		}
		x, next := head>>8&0xff, from+1
		if x >= 0x80 {
			x, next = digits.Varint(digits.WordAt(b, from), from)
		}
		switch protowire.Type(tag & 7) {
		case protowire.BytesType:
			from, next = next, next+int(x)
		case protowire.Fixed32Type:
			next = from + 4
		case protowire.Fixed64Type:
			next = from + 8
		}
		if next > end {
			return i
		}

		switch s.action {
		case skip:
		case setString:
			size := next - from
			all := digits.WordAt(b, from+size&^7) & (1<<(size&7*8) - 1)
			for at := from; at+8 <= next; at += 8 {
				all |= le.Uint64(b[at : at+8])
			}
			if all&highs != 0 {
				return i
			}
			s.into.Text, s.into.Type = b[from:next], format.String
		case setEnum:
			names := s.field.enum.names.low
			if x >= uint64(len(names)) || names[x] == nil {
				return i
			}
			s.into.Text, s.into.Type = names[x], format.String
		case setInteger:
			if x == 0 || x > s.largest {
				return i
			}
			s.into.Text, s.into.Type = digits.Print(&s.text, x), format.Integer
		case setMoment:
			var seconds, nanos uint64
			if from < next && b[from] == secondsTag {
				seconds, from = digits.Varint(digits.WordAt(b, from+1), from+1)
			}
			if from < next && b[from] == nanosTag {
				nanos, from = digits.Varint(digits.WordAt(b, from+1), from+1)
			}
			if from != next || seconds > maxSeconds || nanos >= billion {
				return i
			}
			le.PutUint64(s.text[:], seconds*1e6+nanos/1e3) // This is format.AppendMoment, without its call to grow.
			s.into.Text, s.into.Type = s.text[:8], format.Moment
		default:
			return i
		}
		p.seen |= s.once
		i = next
	}
	return i
}

const secondsTag, nanosTag = 1 << 3, 2 << 3
