package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"slices"

	"github.com/headcount/headcount/internal/cli/eventfile"
)

// files are a command's arguments, with - for standard input.
type files struct {
	*env
	all   []input
	quiet bool // gives no warnings
}

// input is a regular file, which is opened for each reading, or else a pipe, which is opened once.
type input struct {
	name string
	path string // a regular file's, from the root, as its folders may give it columns
	size int64
	pipe *eventfile.File
}

// openFiles finds the format of every file, so that a mistyped name or a file of another sort stops the command at once.
func openFiles(ctx context.Context, e *env) (*files, error) {
	f := &files{env: e}
	for _, name := range e.args {
		in, err := f.open(ctx, name)
		if err != nil {
			f.close()
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		f.all = append(f.all, in)
	}
	return f, nil
}

func (f *files) open(ctx context.Context, name string) (in input, err error) {
	in.name = name
	if name == "-" {
		if slices.ContainsFunc(f.all, func(other input) bool { return other.name == name }) {
			return in, errors.New("standard input is named twice")
		}
		in.pipe, err = eventfile.Open(f.cfg, interruptible(ctx, func() (io.ReadCloser, error) { return io.NopCloser(f.in), nil }))
		return in, err
	}
	info, err := os.Stat(name)
	switch {
	case err != nil:
		return in, errors.Unwrap(err) // which has no name
	case info.IsDir():
		return in, errors.New("it is a directory; name the files in it")
	case !info.Mode().IsRegular():
		in.pipe, err = eventfile.Open(f.cfg, interruptible(ctx, func() (io.ReadCloser, error) { return os.Open(name) }))
		return in, err
	}
	in.size = info.Size()
	if in.path, err = filepath.Abs(name); err != nil {
		return in, err
	}
	return in, f.with(in, func(*eventfile.File, func(int) int64) error { return nil })
}

// interruptible ends even a read that is waiting on a terminal.
func interruptible(ctx context.Context, open func() (io.ReadCloser, error)) io.Reader {
	r, w := io.Pipe()
	context.AfterFunc(ctx, func() { w.CloseWithError(context.Cause(ctx)) })
	go func() {
		from, err := open()
		if err == nil {
			defer from.Close()
			_, err = io.Copy(w, from)
		}
		w.CloseWithError(err)
	}()
	return r
}

func (f *files) close() {
	for _, in := range f.all {
		if in.pipe != nil {
			in.pipe.Close()
		}
	}
}

// with gives use a file, and a function that says about how many of its bytes come before a line that was just read.
// A regular file is read only to the size that it first had, so that no more is sent than was checked.
func (f *files) with(in input, use func(file *eventfile.File, reached func(line int) int64) error) error {
	if in.pipe != nil {
		return use(in.pipe, func(int) int64 { return 0 })
	}
	opened, err := os.Open(in.name)
	if err != nil {
		return err
	}
	defer opened.Close()
	content := io.NewSectionReader(opened, 0, in.size)
	file, err := eventfile.Open(f.cfg, content)
	if err != nil {
		return err
	}
	defer file.Close()
	return use(file, func(line int) int64 {
		if file.Rows > 0 {
			return int64(float64(in.size) * float64(line) / float64(file.Rows))
		}
		at, _ := content.Seek(0, io.SeekCurrent)
		return at
	})
}

// repeatable returns the files that can be read once more, without the warnings that the next reading will give.
func (f *files) repeatable() *files {
	once := func(in input) bool { return in.pipe != nil && !in.pipe.Repeatable }
	return &files{env: f.env, all: slices.DeleteFunc(slices.Clone(f.all), once), quiet: true}
}

// size is -1 when it is not known.
func (f *files) size() (all int64) {
	for _, in := range f.all {
		if in.pipe != nil {
			return -1
		}
		all += in.size
	}
	return all
}

func (f *files) read(ctx context.Context, doing string, each func(file string, line int, value []byte) error) error {
	meter := f.newMeter(doing, f.size())
	defer meter.close()
	log, before := f.log, int64(0)
	if f.quiet {
		log = slog.New(slog.DiscardHandler)
	}
	for _, in := range f.all {
		err := f.with(in, func(file *eventfile.File, reached func(int) int64) error {
			return eventfile.Reader{
				Config: f.cfg, Path: in.path, Warn: func(message string) { log.Warn(message, "file", in.name) },
				Each: func(line int, value []byte) error {
					if ctx.Err() != nil {
						return context.Cause(ctx)
					}
					if meter.count() {
						meter.show(before + reached(line))
					}
					return each(in.name, line, value)
				},
			}.ReadFile(file)
		})
		if err != nil {
			return fmt.Errorf("%s: %w", in.name, err)
		}
		before += in.size
	}
	return nil
}
