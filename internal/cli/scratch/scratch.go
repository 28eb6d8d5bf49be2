// Package scratch has the temporary files in which commands keep users' events.
package scratch

import (
	"fmt"
	"os"
)

// File is written from its start to its end, and read anywhere. It has no name, so it goes however the process ends.
type File struct {
	file *os.File
	size int64
}

// New makes one in the directory that TMPDIR names.
func New() (*File, error) {
	file, err := os.CreateTemp("", "headcount-")
	if err != nil {
		return nil, explain(err)
	}
	return &File{file: file}, os.Remove(file.Name())
}

func (f *File) Write(p []byte) (int, error) {
	n, err := f.file.Write(p)
	f.size += int64(n)
	return n, explain(err)
}

// ReadAt is part of io.ReaderAt.
func (f *File) ReadAt(p []byte, offset int64) (int, error) { return f.file.ReadAt(p, offset) }

// Size is how much has been written.
func (f *File) Size() int64 { return f.size }

// Close frees its space.
func (f *File) Close() { _ = f.file.Close() }

func explain(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w; a temporary file is needed, so set TMPDIR to a directory that has room", err)
}
