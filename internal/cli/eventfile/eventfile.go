// Package eventfile reads files of events as Kafka record values, and files of users' ids.
package eventfile

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/internal/format/avro"
)

const maxLineBytes = 16 << 20

// headBytes is how far into a file its first event or its header may be.
const headBytes = 64 << 10

// Reader reads JSON Lines, JSON, CSV or the lines of a tab-separated topic, plain or gzip, and Avro's files.
type Reader struct {
	// Config gives the names of a CSV file's columns, and date_order.
	Config *config.Config
	// Warn hears of what may not be meant.
	Warn func(message string)
	// Each takes a record's value, which is reused. In a JSON array, line is the event's number.
	Each func(line int, value []byte) error
}

// Read tells the format from the content. The name only settles what that leaves open.
func (f Reader) Read(name string, r io.Reader) error {
	each, events, warned := f.Each, 0, false
	f.Each = func(line int, value []byte) error {
		events++
		if !warned && !utf8.Valid(value) {
			f.Warn(fmt.Sprintf("line %d is not UTF-8, so some of its letters become U+FFFD; save the file as UTF-8", line))
			warned = true
		}
		return each(line, value)
	}
	err := f.read(name, r)
	if err == nil && events == 0 {
		f.Warn("there are no events in it")
	}
	return err
}

func (f Reader) read(name string, r io.Reader) error {
	raw := bufio.NewReader(r)
	r = raw
	switch magic, _ := raw.Peek(4); {
	case bytes.HasPrefix(magic, []byte{0x1f, 0x8b}):
		var err error
		if r, err = gzip.NewReader(raw); err != nil {
			return err
		}
	case string(magic) == "Obj\x01":
		n := 0
		return avro.ReadContainer(raw, func(event []byte) error {
			n++
			return f.Each(n, event)
		})
	case string(magic) == "PK\x03\x04" || string(magic) == "\xd0\xcf\x11\xe0":
		return errors.New("this is a workbook or a zip archive; save it as CSV UTF-8")
	}
	text := bufio.NewReaderSize(asUTF8(r), headBytes)
	peeked, _ := text.Peek(headBytes) // the error comes again, after these bytes
	head := string(peeked)
	r = text
	if end := strings.IndexAny(head, "\r\n"); end >= 0 && !strings.HasPrefix(strings.TrimLeft(head[end:], "\r"), "\n") {
		r, head = returnsAsNewlines{text}, strings.ReplaceAll(head, "\r", "\n")
	}
	if tabbed, header := f.findTabbed(head); tabbed {
		return f.readTabbed(r, header)
	}
	extension := path.Ext(strings.TrimSuffix(strings.ToLower(name), ".gz"))
	start := strings.TrimSpace(head)
	// An array that is a whole line among others is a bad event of JSON Lines.
	if first, rest, _ := strings.Cut(start, "\n"); wholeJSON.MatchString(start) && (rest == "" || !json.Valid([]byte(first))) {
		return f.readJSON(r, start[0] == '[')
	}
	known, skip, line := f.knownColumns(), 0, 0
	for row := range strings.Lines(head) {
		if strings.HasPrefix(strings.TrimSpace(row), "{") {
			return f.readLines(r)
		}
		if separator := known.separatorOf(row); separator != 0 {
			if _, err := io.CopyN(io.Discard, r, int64(skip)); err != nil {
				return err
			}
			return f.readCSV(r, separator, line, known)
		}
		skip += len(row)
		line++
	}
	if start != "" && (extension == ".csv" || extension == ".tsv") {
		return fmt.Errorf("found no header row; it must name at least two of %s, or the paths set under fields",
			strings.Join(slices.Sorted(maps.Keys(f.Config.Fields)), ", "))
	}
	return f.readLines(r)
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

// wholeJSON starts an array of objects, or an object that is printed over several lines.
var wholeJSON = regexp.MustCompile(`^(\[\s*\{|\{\s*\n\s*")`)

func (f Reader) readJSON(r io.Reader, array bool) error {
	limited := &io.LimitedReader{R: r, N: maxLineBytes}
	values := json.NewDecoder(limited)
	if array {
		_, _ = values.Token() // its bracket was seen
	}
	var compact bytes.Buffer
	for n := 1; ; n, limited.N = n+1, maxLineBytes {
		if array && !values.More() {
			if _, err := values.Token(); err != nil || values.More() {
				return fmt.Errorf("the JSON array does not end after event %d", n-1)
			}
			array = false
		}
		var value json.RawMessage
		if err := values.Decode(&value); errors.Is(err, io.EOF) && limited.N > 0 {
			return nil
		} else if err != nil {
			return fmt.Errorf("event %d is not JSON of up to %d MiB: %w", n, maxLineBytes>>20, err)
		}
		compact.Reset()
		_ = json.Compact(&compact, value) // it is valid
		if err := f.Each(n, compact.Bytes()); err != nil {
			return err
		}
	}
}

// readLines passes on lines that are not JSON too: the worker keeps those as dead letters.
func (f Reader) readLines(r io.Reader) error {
	return eachLine(r, func(line int, text []byte) error { return f.Each(line, bytes.TrimSpace(text)) })
}

// eachLine passes over blank lines.
func eachLine(r io.Reader, each func(line int, text []byte) error) error {
	lines := bufio.NewScanner(r)
	lines.Buffer(make([]byte, 256<<10), maxLineBytes)
	lines.Split(func(data []byte, atEnd bool) (int, []byte, error) {
		return bufio.ScanLines(data, atEnd && lines.Err() == nil) // after a read error, the last line is cut off
	})
	line := 1
	for ; lines.Scan(); line++ {
		if len(bytes.TrimSpace(lines.Bytes())) > 0 {
			if err := each(line, lines.Bytes()); err != nil {
				return err
			}
		}
	}
	if err := lines.Err(); errors.Is(err, bufio.ErrTooLong) {
		return fmt.Errorf("line %d is over %d MiB; want one event a line", line, maxLineBytes>>20)
	} else if err != nil {
		return fmt.Errorf("line %d: %w", line, err)
	}
	return nil
}
