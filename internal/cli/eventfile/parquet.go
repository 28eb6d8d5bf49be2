package eventfile

import (
	"io"
	"slices"
	"strings"

	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/internal/cli/parquetfile"
	"github.com/headcount/headcount/internal/cli/scratch"
)

// sized is content that can be read in any order, such as an io.SectionReader.
type sized interface {
	io.ReaderAt
	Size() int64
}

// openParquet takes a file, and all of its content. Parquet is read from its end, so a stream is first copied to a temporary file.
func openParquet(cfg *config.Config, r, content io.Reader) (_ *File, err error) {
	file := &File{Repeatable: true, takesFolders: true}
	defer func() {
		if err != nil {
			file.Close()
		}
	}()
	whole, isSized := r.(sized)
	if !isSized {
		copied, err := scratch.New()
		if err != nil {
			return nil, err
		}
		whole, file.close = copied, copied.Close
		if _, err := io.Copy(copied, content); err != nil {
			return nil, err
		}
	}
	known := knownColumns(cfg)
	isTime := func(path []string) bool { return known.find(strings.Join(path, ".")).field == "ts" }
	rows, err := parquetfile.Open(whole, whole.Size(), isTime)
	if err != nil {
		return nil, err
	}
	file.Rows = rows.Rows()
	file.read = func(f Reader) error { return f.readParquet(rows, known) }
	return file, nil
}

func (f Reader) readParquet(rows *parquetfile.File, known columns) error {
	names := rows.Names()
	own := len(names)
	folders := slices.DeleteFunc(foldersOf(f.Path, known), func(one folder) bool { return anyGives(names, one.name) })
	for _, one := range folders {
		names = append(names, one.name)
	}
	unread := f.rename(names, known)
	f.warnOfUnread(unread)
	rows.Rename(names[:own])
	isGiven := func(path string) bool { return anyGives(names, path) || known.find(asHeader(path)).field == "" } // as a computed one is
	if rows.Rows() > 0 && f.Config.Input.EventsAt == "" && !slices.ContainsFunc(f.Config.Fields["ts"], isGiven) {
		f.Warn(noTime)
	}
	if len(folders) == 0 {
		return rows.Read(f.Each)
	}
	for i := range folders {
		folders[i].name = names[own+i]
	}
	return rows.Read(withFolders(folders, f.Each))
}
