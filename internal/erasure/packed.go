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
var packings = map[string]func(record []byte) (io.Reader, error){
	"\x1f\x8b":         func(record []byte) (io.Reader, error) { return gzip.NewReader(bytes.NewReader(record)) },
	"\x78":             func(record []byte) (io.Reader, error) { return zlib.NewReader(bytes.NewReader(record)) },
	"\x04\x22\x4d\x18": func(record []byte) (io.Reader, error) { return lz4.NewReader(bytes.NewReader(record)), nil },
	"\x28\xb5\x2f\xfd": func(record []byte) (io.Reader, error) { // with one decoder, it starts no goroutine that Close would have to end
		return zstd.NewReader(bytes.NewReader(record), zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(mostUnpacked))
	},
	"\x82SNAPPY": func(record []byte) (io.Reader, error) {
		text, err := xerial.DecodeCapped(make([]byte, 0, min(mostUnpacked, 32*len(record))), record)
		return bytes.NewReader(text), err
	},
	"\xff\xfe": fromUTF16,
	"\xfe\xff": fromUTF16,
}

func fromUTF16(record []byte) (io.Reader, error) {
	return unicode.UTF16(unicode.BigEndian, unicode.ExpectBOM).NewDecoder().Reader(bytes.NewReader(record)), nil
}

// unpack returns what a record holds that is compressed, or in UTF-16. For any other it returns nothing.
func unpack(record []byte) []byte {
	for start, open := range packings {
		if !bytes.HasPrefix(record, []byte(start)) {
			continue
		}
		if packed, err := open(record); err == nil {
			text, _ := io.ReadAll(io.LimitReader(packed, mostUnpacked)) // a damaged record may have an id before the damage
			return text
		}
	}
	return nil
}
