package main

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"slices"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/headcount/headcount/internal/cli/eventfile"
)

// files are a command's arguments, with - for standard input.
type files struct {
	*env
	bytes int64 // in all, or -1 when unknown
}

// findFiles looks at every file first, so that a mistyped name stops the command before it sends anything.
func findFiles(e *env) (files, error) {
	f, known := files{env: e}, true
	for _, name := range e.args {
		if name == "-" {
			known = false
			continue
		}
		info, err := os.Stat(name)
		if err != nil {
			return f, err
		}
		if info.IsDir() {
			return f, fmt.Errorf("%s is a directory; name the files in it", name)
		}
		f.bytes += info.Size()
		known = known && info.Mode().IsRegular()
	}
	if !known || f.bytes == 0 {
		f.bytes = -1
	}
	return f, nil
}

// proof reads the files that can be read twice. A fault found halfway through sending would leave
// a choice between losing the rest and counting the start again.
func (f files) proof(ctx context.Context, check func(value []byte) error) error {
	quietly := *f.env
	quietly.log = slog.New(slog.DiscardHandler)
	quietly.args = slices.DeleteFunc(slices.Clone(f.args), func(name string) bool {
		info, err := os.Stat(name)
		return name == "-" || err != nil || !info.Mode().IsRegular()
	})
	return files{&quietly, f.bytes}.read(ctx, "reading", func(_ string, line int, value []byte) error {
		if err := check(value); err != nil {
			return fmt.Errorf("line %d: %w", line, err)
		}
		return nil
	})
}

func (f files) read(ctx context.Context, doing string, each func(file string, line int, value []byte) error) error {
	bar := f.progress(doing, f.bytes, progressbar.OptionShowBytes(true))
	defer bar.Close()
	for _, name := range f.args {
		if err := f.readOne(ctx, name, bar, each); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

func (f files) readOne(ctx context.Context, name string, bar *progressbar.ProgressBar, each func(string, int, []byte) error) error {
	in := f.in
	if name != "-" {
		file, err := os.Open(name)
		if err != nil {
			return err
		}
		defer file.Close()
		in = file
	}
	// Through a pipe, an interrupt ends even a read that is waiting on a terminal.
	r, w := io.Pipe()
	defer r.Close()
	defer context.AfterFunc(ctx, func() { w.CloseWithError(context.Cause(ctx)) })()
	go func() {
		_, err := io.Copy(io.MultiWriter(w, quiet{bar}), in)
		w.CloseWithError(err)
	}()
	return eventfile.Reader{
		Config: f.cfg, Warn: func(message string) { f.log.Warn(message, "file", name) },
		Each: func(line int, value []byte) error { return each(name, line, value) },
	}.Read(name, r)
}

// quiet keeps a bar's complaints, such as a file that grew, from failing the read.
type quiet struct{ bar *progressbar.ProgressBar }

func (q quiet) Write(p []byte) (int, error) {
	_ = q.bar.Add(len(p))
	return len(p), nil
}

// progress shows a bar on a terminal, and nothing elsewhere. A total of -1 is unknown.
func (e *env) progress(doing string, total int64, extra ...progressbar.Option) *progressbar.ProgressBar {
	file, ok := e.err.(*os.File)
	return progressbar.NewOptions64(total, append(extra,
		progressbar.OptionSetDescription(doing), progressbar.OptionSetWriter(e.err), progressbar.OptionClearOnFinish(),
		progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionSetVisibility(ok && term.IsTerminal(int(file.Fd()))))...)
}
