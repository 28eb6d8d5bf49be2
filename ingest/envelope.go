package ingest

import (
	"bytes"
	"encoding/hex"
	"strings"
	"unicode"
	"unicode/utf8"
	"unsafe"

	"github.com/headcount/headcount/internal/base/spelling"
)

// envelope holds the paths that start in a record's key, topic or headers.
type envelope struct {
	own, headers node
	used         bool
}

// nodeAt returns the node for a path, making it if need be.
func (d *Decoder) nodeAt(path string) *node {
	d.envelope.used = d.envelope.used || !spelling.InValue(path)
	if name, ok := strings.CutPrefix(path, spelling.HeaderPrefix); ok {
		return d.envelope.headers.add(spelling.Path(name))
	}
	if !spelling.InValue(path) {
		return d.envelope.own.add(spelling.Path(path))
	}
	return d.root.add(spelling.Path(path))
}

func (d *Decoder) loadEnvelope(r *Record) {
	for _, n := range d.envelope.own.children {
		switch n.name {
		case spelling.KeyPath:
			d.loadBytes(n, r.Key)
		case spelling.TopicPath:
			d.loadBytes(n, unsafe.Slice(unsafe.StringData(r.Topic), len(r.Topic)))
		}
	}
	if len(d.envelope.headers.children) == 0 {
		return
	}
	// Of several with one name the last wins, as in Kafka's own client.
	for _, rest := cutVarint(r.headers); len(rest) > 0; {
		var name, text []byte
		name, rest = cutBytes(rest)
		text, rest = cutBytes(rest)
		for n := d.envelope.headers.child(name); n != nil; n = n.twin {
			d.loadBytes(n, text)
		}
	}
}

// loadBytes takes bytes as text, or as the JSON string or object that a serializer made of it.
// Others, such as a Java long, become hex, so that different ones stay different.
func (d *Decoder) loadBytes(n *node, b []byte) {
	v := &d.values[n.index]
	v.text, v.kind = b, plainString
	if n.last > n.index {
		d.embedded(b, n, 0)
	}
	if len(b) > 0 && b[0] == '"' {
		if end, kind := scanString(b, 0); end == len(b) {
			v.set(b, kind, true)
			return
		}
	}
	if !utf8.Valid(b) || bytes.ContainsFunc(b, unicode.IsControl) {
		start := len(d.scratch)
		d.scratch = hex.AppendEncode(append(d.scratch, "0x"...), b)
		v.text = d.scratch[start:]
	}
}
