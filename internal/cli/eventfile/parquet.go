package eventfile

import (
	"io"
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
	file := &File{Repeatable: true}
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
	isTime := func(path []string) bool { return known[fold(strings.Join(path, "."))].field == "ts" }
	rows, err := parquetfile.Open(whole, whole.Size(), isTime)
	if err != nil {
		return nil, err
	}
	file.Rows = rows.Rows()
	file.read = func(f Reader) error { return rows.Read(f.Each) }
	return file, nil
}
