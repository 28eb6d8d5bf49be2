package eventfile

import (
	"bytes"
	"fmt"
	"io"
)

// maxSeparators is eight times the columns of a spreadsheet. The CSV parser takes about 75 bytes for each cell, even an empty one.
const maxSeparators = 1 << 17

// rowLimit fails a read once the row that is being parsed is too large.
type rowLimit struct {
	from              io.Reader
	separator         byte
	bytes, separators int // since the row began, give or take the parser's buffer
	passed            error
}

func (l *rowLimit) Read(p []byte) (int, error) {
	switch {
	case l.bytes > maxLineBytes:
		l.passed = fmt.Errorf("a row is over %d MiB; is a quote left open?", maxLineBytes>>20)
	case l.separators > maxSeparators:
		l.passed = fmt.Errorf("a row has %q over %d times; is a quote left open, or are the line ends missing?", l.separator, maxSeparators)
	}
	if l.passed != nil {
		return 0, l.passed
	}
	n, err := l.from.Read(p)
	l.bytes += n
	l.separators += bytes.Count(p[:n], []byte{l.separator})
	return n, err
}
