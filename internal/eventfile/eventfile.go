// Package eventfile reads files of events as Kafka record values.
package eventfile

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxLineBytes = 16 << 20

// Read calls each for every record of a JSON Lines file, plain or gzip. The value is reused.
func Read(r io.Reader, each func(line int, value []byte) error) error {
	buffered := bufio.NewReaderSize(r, 256<<10)
	r = buffered
	if magic, _ := buffered.Peek(2); bytes.Equal(magic, []byte{0x1f, 0x8b}) {
		var err error
		if r, err = gzip.NewReader(buffered); err != nil {
			return err
		}
	}
	return readLines(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), each)
}

// readLines passes on lines that are not JSON too: the worker keeps those as dead letters.
func readLines(r io.Reader, each func(line int, value []byte) error) error {
	lines := bufio.NewScanner(r)
	lines.Buffer(make([]byte, 256<<10), maxLineBytes)
	lines.Split(func(data []byte, atEnd bool) (int, []byte, error) {
		return bufio.ScanLines(data, atEnd && lines.Err() == nil) // after a read error, the last line is cut off
	})
	line := 1
	for ; lines.Scan(); line++ {
		if value := bytes.TrimSpace(lines.Bytes()); len(value) > 0 {
			if err := each(line, value); err != nil {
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
