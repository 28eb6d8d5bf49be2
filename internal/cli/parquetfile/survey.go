package parquetfile

import (
	"bufio"
	"errors"
	"fmt"
	"io"

	"github.com/parquet-go/parquet-go/compress"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	metadata "github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"
)

// valueOverhead is about what a decoded value takes beside its bytes: its levels, and its offset or its index in a dictionary.
const valueOverhead = 6

// survey reads the headers of a column's pages in one row group. It returns about how much memory reading the column will take.
func survey(file io.ReaderAt, chunk *metadata.ColumnChunk, codec compress.Codec) (need int64, _ error) {
	about := &chunk.MetaData
	if err := checkReadable(chunk, codec); err != nil {
		return 0, err
	}
	var dictionary, largest int64
	at, end := pagesOf(about)
	buffered := bufio.NewReaderSize(nil, 512)
	for at < end {
		rest := &io.LimitedReader{R: io.NewSectionReader(file, at, end-at), N: end - at}
		buffered.Reset(rest)
		var page metadata.PageHeader
		if err := thrift.NewDecoder(new(thrift.CompactProtocol).NewReader(buffered)).Decode(&page); err != nil {
			return 0, damaged(err)
		}
		at = end - rest.N - int64(buffered.Buffered()) + int64(page.CompressedPageSize)
		if page.CompressedPageSize < 0 || at > end {
			return 0, damaged(errors.New("a page is longer than its column"))
		}
		if about.Codec == metadata.Lz4Raw {
			if err := checkLZ4(buffered, &page); err != nil {
				return 0, damaged(err)
			}
		}
		values := page.DataPageHeader.V.NumValues + page.DataPageHeaderV2.V.NumValues + page.DictionaryPageHeader.V.NumValues
		size := int64(page.UncompressedPageSize) + valueOverhead*int64(values)
		if page.Type == metadata.DictionaryPage {
			dictionary = size
		} else {
			largest = max(largest, size)
		}
	}
	return dictionary + largest, nil
}

// checkReadable takes the codec of the column's first row group, which the library uses for all.
func checkReadable(chunk *metadata.ColumnChunk, first compress.Codec) error {
	const remedy = "write the file again with snappy or zstd"
	switch codec := chunk.MetaData.Codec; {
	case chunk.FilePath != "":
		return errors.New("its values are in another file; name the data files, and not their summary")
	case codec == metadata.LZO || codec == metadata.Lz4:
		return fmt.Errorf("it is compressed with Hadoop's %s; %s", codec, remedy)
	case codec != first.CompressionCodec():
		return fmt.Errorf("its row groups are compressed in different ways; %s", remedy)
	}
	return nil
}

// checkLZ4 is needed as the library answers a damaged block with ever larger buffers, until memory runs out.
func checkLZ4(content io.Reader, page *metadata.PageHeader) error {
	v2 := page.DataPageHeaderV2.V
	if v2.IsCompressed.Valid && !v2.IsCompressed.V {
		return nil
	}
	block := make([]byte, page.CompressedPageSize)
	if _, err := io.ReadFull(content, block); err != nil {
		return err
	}
	levels := v2.RepetitionLevelsByteLength + v2.DefinitionLevelsByteLength // which are not compressed
	_, err := lz4.UncompressBlock(block[levels:], make([]byte, page.UncompressedPageSize))
	return err
}
