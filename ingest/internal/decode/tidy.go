package decode

import (
	"bytes"

	"github.com/headcount/headcount/internal/spelling"
)

// tidying is how far a field's text is brought to one spelling.
type tidying uint8

const (
	tidied   tidying = iota // by spelling.Tidy
	composed                // and no more, as an expression may go by spaces and letter case
	asSent
)

// tidy takes text that is not plain.
func (d *reader) tidy(f *field, text []byte) []byte {
	start := len(d.scratch)
	if f.tidying == composed {
		d.scratch = spelling.AppendComposed(d.scratch, text)
	} else {
		d.scratch = spelling.AppendTidy(d.scratch, text)
	}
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
	start := len(d.scratch)
	d.scratch = appendURL(d.scratch, text, f.url, f.isFirstReader())
	if text = d.scratch[start:]; f.tidying != asSent && !spelling.IsPlain(text) {
		return d.tidy(f, text)
	}
	return text
}
