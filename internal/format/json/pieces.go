package json

import (
	"encoding/hex"

	"github.com/headcount/headcount/internal/format"
)

// Pieces reads named pieces of bytes that may or may not hold JSON, such as a record's headers.
// A path starts with the name of a piece. No value is left Raw.
type Pieces struct{ scanner }

// Set fills the values that are bound under a name.
func (p *Pieces) Set(name, content []byte) {
	for n := p.root.child(name); n != nil; n = n.twin {
		if n.last > n.index {
			p.embedded(content, n, 0)
		}
		p.setWhole(&p.slots[n.index], content)
		for i := n.index; i <= n.last; i++ {
			if v := &p.slots[i].Value; v.Type == format.Raw {
				p.Finish(v)
			}
		}
	}
}

// setWhole takes bytes as text, or as the JSON string that a serializer made of it.
// Others, such as a Java long, become hex, so that different ones stay different.
func (p *Pieces) setWhole(v *slot, b []byte) {
	if len(b) > 0 && b[0] == '"' {
		if end, typ := scanString(b, 0); end == len(b) {
			v.set(b, typ, true)
			return
		}
	}
	v.Value = format.Value{Text: b, Type: format.String}
	if !format.IsText(b) {
		start := len(p.scratch)
		p.scratch = hex.AppendEncode(append(p.scratch, "0x"...), b)
		v.Text = p.scratch[start:]
	}
}
