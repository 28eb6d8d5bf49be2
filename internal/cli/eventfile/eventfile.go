// Package eventfile reads files of events as Kafka record values, and files of users' ids.
package eventfile

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/internal/cli/parquetfile"
	"github.com/headcount/headcount/internal/format/avro"
)

const maxLineBytes = 16 << 20

// Reader reads JSON Lines, JSON, CSV, the lines of a tab-separated topic, Avro's files and Parquet, each plain or in gzip.
type Reader struct {
	// Config gives the names of a CSV file's columns, and date_order.
	Config *config.Config
	// Path is the file's, if it has one. Its folders may give a Parquet file more columns, as in site=shop/part-0.parquet.
	Path string
	// Warn hears of what may not be meant.
	Warn func(message string)
	// Each takes a record's value, which is reused. In a file that has no lines, line is the event's number.
	Each func(line int, value []byte) error
}

// File is one whose format is known, and of which no event has been read.
type File struct {
	// Rows is known only of a Parquet file.
	Rows int64
	// Repeatable says that it can be read more than once.
	Repeatable bool

	takesFolders bool

	read  func(Reader) error
	close func()
}

// Close leaves open what the file was read from.
func (file *File) Close() {
	if file.close != nil {
		file.close()
	}
}

// Open tells the format from the start of the content, and refuses a file that has none of ours.
func Open(cfg *config.Config, r io.Reader) (*File, error) {
	content := bufio.NewReader(r)
	if start, _ := content.Peek(len(gzipMagic)); string(start) == gzipMagic {
		unzipped, err := gzip.NewReader(content)
		if err != nil {
			return nil, fmt.Errorf("gzip: %w", err)
		}
		r, content = unzipped, bufio.NewReader(unzipped)
	}
	start, _ := content.Peek(signatureBytes) // an error comes again, after these bytes
	switch {
	case isText(string(start)):
	case bytes.HasPrefix(start, []byte(avroMagic)):
		return &File{read: func(f Reader) error { return f.readAvro(content) }}, nil
	case bytes.HasPrefix(start, []byte(parquetfile.Magic)):
		return openParquet(cfg, r, content)
	default:
		if err := refuseBySignature(start); err != nil {
			return nil, err
		}
	}
	return openText(cfg, content)
}

// Read opens a file, and reads it.
func (f Reader) Read(r io.Reader) error {
	file, err := Open(f.Config, r)
	if err != nil {
		return err
	}
	defer file.Close()
	return f.ReadFile(file)
}

// ReadFile passes on every event.
func (f Reader) ReadFile(file *File) error {
	each, events, warned := f.Each, 0, false
	f.Each = func(line int, value []byte) error {
		events++
		if !warned && !utf8.Valid(value) {
			f.Warn(fmt.Sprintf("line %d is not UTF-8, so some of its letters become U+FFFD; save the file as UTF-8", line))
			warned = true
		}
		return each(line, value)
	}
	if !file.takesFolders {
		f.warnOfFolders()
	}
	err := file.read(f)
	if err == nil && events == 0 {
		f.Warn("there are no events in it")
	}
	return err
}

func (f Reader) readAvro(r io.Reader) error {
	n := 0
	return avro.ReadContainer(r, func(event []byte) error {
		n++
		return f.Each(n, event)
	})
}
