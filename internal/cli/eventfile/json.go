package eventfile

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
)

var (
	// recordStart is that of an object, of an array of them, or of a string that holds either. What follows may be broken.
	recordStart = regexp.MustCompile(`^[\s\x{feff}\[]*(\{\s*["}]|"(\s|\[|\\[nrt])*\{\s*[\\}])`)
	// wholeStart is that of an array of objects, or of an object that is printed over several lines.
	wholeStart = regexp.MustCompile(`^(\[\s*(\{|\]$)|\{\s*\n\s*")`)
)

// isWholeJSON reports whether a file's values pay no heed to its lines. It takes the start of the file, and whether more follows.
func isWholeJSON(start string, more bool) bool {
	first, rest, _ := strings.Cut(start, "\n")
	if rest != "" && json.Valid([]byte(first)) { // an array that is a whole line among others is a record of JSON Lines
		return false
	}
	if wholeStart.MatchString(start) {
		return true
	}
	if rest == "" || !strings.HasPrefix(start, "{") {
		return false
	}
	values := json.NewDecoder(strings.NewReader(start))
	err := values.Decode(new(json.RawMessage))
	return err == nil && int(values.InputOffset()) > len(first) || more && errors.Is(err, io.ErrUnexpectedEOF)
}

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
