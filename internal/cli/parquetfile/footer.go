package parquetfile

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"errors"
	"io"
	"regexp"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	metadata "github.com/parquet-go/parquet-go/format"
)

// findFooter returns where it starts. It passes over the footer once, as the library would allocate whatever length a damaged list claims.
func findFooter(r io.ReaderAt, size int64) (int64, error) {
	var tail [4 + len(Magic)]byte
	end := size - int64(len(tail))
	if _, err := r.ReadAt(tail[:], max(0, end)); err != nil && !errors.Is(err, io.EOF) {
		return 0, err
	}
	length := int64(binary.LittleEndian.Uint32(tail[:]))
	if string(tail[4:]) != Magic || length > end {
		return 0, errors.New("its end is missing; was it cut off, or is it still being written?")
	}
	footer := make([]byte, length)
	if _, err := r.ReadAt(footer, end-length); err != nil {
		return 0, err
	}
	return end - length, damaged(thrift.NewDecoder(new(thrift.CompactProtocol).NewReaderFromBytes(footer)).Decode(new(struct{})))
}

// seam is the end of one file and the start of the next.
var seam = regexp.MustCompile(Magic + Magic)

// checkAlone looks between the last page and the footer, where one file has only its indexes.
// Of files that were joined, the last one's footer would lead to the first one's pages, and may well fit them.
func checkAlone(r io.ReaderAt, about *metadata.FileMetaData, footer int64) error {
	var end int64
	for _, group := range about.RowGroups {
		for i := range group.Columns {
			_, after := pagesOf(&group.Columns[i].MetaData)
			end = max(end, after)
		}
	}
	if seam.MatchReader(bufio.NewReader(io.NewSectionReader(r, end, max(0, footer-end)))) {
		return errors.New("it is several files joined end to end; name each of them")
	}
	return nil
}

// pagesOf returns where those of a column in one row group start and end.
func pagesOf(chunk *metadata.ColumnMetaData) (start, end int64) {
	start = cmp.Or(chunk.DictionaryPageOffset, chunk.DataPageOffset)
	return start, start + chunk.TotalCompressedSize
}
