package erasure

import (
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"io"

	"github.com/klauspost/compress/snappy/xerial"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
	"golang.org/x/text/encoding/unicode"
)

// mostUnpacked bounds what one record may cost, as a small one can stand for gigabytes.
const mostUnpacked = 16 << 20

// packings has, by their first bytes, the forms of a record in which no id can be seen. Every reader rejects those.
var packings = map[string]func(record []byte) ([]byte, error){
	"\x1f\x8b":         func(record []byte) ([]byte, error) { return head(gzip.NewReader(bytes.NewReader(record))) },
	"\x78":             func(record []byte) ([]byte, error) { return head(zlib.NewReader(bytes.NewReader(record))) },
	"\x04\x22\x4d\x18": func(record []byte) ([]byte, error) { return head(lz4.NewReader(bytes.NewReader(record)), nil) },
	"\x28\xb5\x2f\xfd": func(record []byte) ([]byte, error) { // with one decoder, it starts no goroutine that Close would have to end
		return head(zstd.NewReader(bytes.NewReader(record), zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(mostUnpacked)))
	},
	"\x82SNAPPY": func(record []byte) ([]byte, error) {
		return xerial.DecodeCapped(make([]byte, 0, min(mostUnpacked, 32*len(record))), record)
	},
	"\xff\xfe": fromUTF16,
	"\xfe\xff": fromUTF16,
}

func head(unpacked io.Reader, err error) ([]byte, error) {
	if err != nil {
		return nil, err
	}
	return io.ReadAll(io.LimitReader(unpacked, mostUnpacked))
}

func fromUTF16(record []byte) ([]byte, error) {
	return unicode.UTF16(unicode.BigEndian, unicode.ExpectBOM).NewDecoder().Bytes(record)
}

// unpack returns what a record holds that is compressed, or in UTF-16. For any other it returns nothing.
func unpack(record []byte) []byte {
	for start, open := range packings {
		if bytes.HasPrefix(record, []byte(start)) {
			text, _ := open(record) // a damaged record may have an id before the damage
			return text
		}
	}
	return nil
}
