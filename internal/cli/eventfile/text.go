package eventfile

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/headcount/headcount/config"
)

// headBytes is how far into a file its first event or its header may be.
const headBytes = 64 << 10

// openText finds which of our formats the head of a file has. No file is taken for one for lack of another.
func openText(cfg *config.Config, r io.Reader) (*File, error) {
	text := bufio.NewReaderSize(asUTF8(r), headBytes)
	peeked, err := text.Peek(headBytes)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	head, more := string(peeked), err == nil
	r = text
	if end := strings.IndexAny(head, "\r\n"); end >= 0 && !strings.HasPrefix(strings.TrimLeft(head[end:], "\r"), "\n") {
		r, head = returnsAsNewlines{text}, strings.ReplaceAll(head, "\r", "\n")
	}
	read := readerOf(cfg, head, more)
	if read == nil {
		return nil, refuseText(cfg, head)
	}
	return &File{read: func(f Reader) error { return read(f, r) }}, nil
}

// readerOf returns nil for a head that has none of our formats.
func readerOf(cfg *config.Config, head string, more bool) func(Reader, io.Reader) error {
	start, columns := strings.TrimSpace(head), cfg.Format.Columns
	if tabbed, header := findTabbed(head, columns); tabbed {
		return func(f Reader, r io.Reader) error { return f.readTabbed(r, header) }
	}
	if isWholeJSON(start, more) {
		return func(f Reader, r io.Reader) error { return f.readJSON(r, start[0] == '[') }
	}
	known, above, line := knownColumns(cfg), 0, 0
	for row := range strings.Lines(head) {
		if recordStart.MatchString(row) {
			break
		}
		separator := known.separatorOf(row)
		if separator != 0 && isText(head[:above]) && hasRows(head[above+len(row):], separator) {
			return func(f Reader, r io.Reader) error {
				if _, err := io.CopyN(io.Discard, r, int64(above)); err != nil {
					return err
				}
				return f.readCSV(r, separator, line, known)
			}
		}
		above += len(row)
		line++
	}
	if isMadeOf(head, recordStart.MatchString) && !isMarkup(start) || len(columns) == 1 && isText(head) {
		return Reader.readLines
	}
	return nil
}

// isMadeOf reports whether a file's first line is a record, or else a third of its head is in records.
// So a file may begin with bad lines, and yet one that only quotes a record is not taken.
func isMadeOf(head string, isRecord func(line string) bool) bool {
	all, records := 0, 0
	for line := range strings.Lines(head) {
		size := len(strings.TrimSpace(line))
		if size > 0 && isRecord(line) {
			if all == 0 {
				return true
			}
			records += size
		}
		all += size
	}
	return 3*records >= all
}

// isText goes by the control characters that no text has, in whatever encoding of single bytes.
func isText(content string) bool {
	return !strings.ContainsFunc(content, func(r rune) bool { return r < ' ' && !strings.ContainsRune("\t\n\v\f\r\x1b", r) })
}

// asUTF8 goes by a byte order mark, and leaves text with none as it is.
func asUTF8(r io.Reader) io.Reader { return transform.NewReader(r, unicode.BOMOverride(transform.Nop)) }

// returnsAsNewlines reads the line ends of Excel's "CSV (Macintosh)".
type returnsAsNewlines struct{ io.Reader }

func (r returnsAsNewlines) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	copy(p, bytes.ReplaceAll(p[:n], []byte("\r"), []byte("\n")))
	return n, err
}
