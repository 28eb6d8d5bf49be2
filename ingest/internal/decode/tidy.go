package decode

import (
	"bytes"

	"github.com/headcount/headcount/internal/spelling"
)

// tidying is how far a field's text is brought to one spelling.
type tidying uint8

const (
	tidied   tidying = iota // by spelling.Tidy
	composed                // and no more, or a computed id would get a spelling that its old one does not lead to
	asSent
)

func (t tidying) apply(dst, text []byte) []byte {
	switch t {
	case tidied:
		return spelling.AppendTidy(dst, text)
	case composed:
		return spelling.AppendComposed(dst, text)
	}
	return append(dst, text...)
}

// tidy takes text that is not plain.
func (d *reader) tidy(f *field, text []byte) []byte {
	start := len(d.scratch)
	d.scratch = f.tidying.apply(d.scratch, text)
	if !bytes.Equal(d.scratch[start:], text) {
		d.keepText(&text)
		d.asSent = append(d.asSent, text)
	}
	return d.scratch[start:]
}

// normalise applies the rules for addresses. What their escapes stood for may be untidy again.
func (d *reader) normalise(f *field, text []byte) []byte {
	if f.url == nil {
		return text
	}
	if text = d.address(f, text); f.tidying != asSent && !spelling.IsPlain(text) {
		return d.tidy(f, text)
	}
	return text
}
