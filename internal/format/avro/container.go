package avro

import (
	"compress/flate"
	"errors"
	"fmt"
	"io"

	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"

	"github.com/headcount/headcount/internal/format"
)

// Limits on a container file.
const (
	// maxBlockBytes bounds a block, both before and after it is decompressed.
	maxBlockBytes = 64 << 20
	// maxRecordBytes bounds a record, as a topic's are bounded.
	maxRecordBytes = 4 << 20
)

var errRecordSize = fmt.Errorf("the Avro record is over %d MiB", maxRecordBytes>>20)

// ReadContainer calls each with the JSON of every record in a container file, and returns its first error as it is.
// The event is valid only during the call.
func ReadContainer(r io.Reader, each func(event []byte) error) error {
	var c container
	file, err := c.open(r)
	if err != nil {
		return err
	}
	defer file.Close()
	var event []byte
	for number := 1; ; number++ {
		event, err = c.next(file, event[:0])
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return fmt.Errorf("the Avro file cannot be read from record %d on: %s", number, reason(err))
		}
		if err := each(event); err != nil {
			return err
		}
	}
}

// container holds the block that the library is reading. The library gives only Go values, which have lost the order of a map
// and the branch of a union, so the bytes are taken from its codec instead.
type container struct {
	schema *schema
	rest   []byte
}

func (c *container) open(r io.Reader) (*ocf.Reader, error) {
	zstd, err := ocf.ZstdCodec(nil, nil)
	if err != nil {
		return nil, err
	}
	options := []ocf.ReaderOpt{
		ocf.WithSchemaOpts(anyName), ocf.WithDecodeOpts(avro.SkipUnknown()),
		ocf.WithMaxBlockBytes(maxBlockBytes), ocf.WithMaxDecompressedBlockBytes(maxBlockBytes),
	}
	for _, codec := range []ocf.Codec{uncompressed{}, ocf.DeflateCodec(flate.DefaultCompression), ocf.SnappyCodec(), zstd} {
		options = append(options, ocf.WithCodec(tap{Codec: codec, into: c}))
	}
	file, err := ocf.NewReader(r, options...)
	if err != nil {
		return nil, fmt.Errorf("the Avro file's header cannot be read: %s", reason(err))
	}
	c.schema, err = newSchema(file.Schema(), format.Latest)
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// next lets the library pass over a record, so that it checks the file's framing and counts, and appends that record as JSON.
func (c *container) next(file *ocf.Reader, dst []byte) ([]byte, error) {
	var ignored any = new(any)
	if c.schema.root.kind == kindRecord {
		ignored = &struct{}{}
	}
	if err := file.Decode(ignored); err != nil {
		return nil, err
	}
	r := reader{data: c.rest}
	r.skip(c.schema.root, 0)
	record := c.rest[:r.at]
	c.rest = c.rest[r.at:]
	return c.schema.AppendJSON(dst, record)
}

// accept holds a block to this package's limits before the library reads it.
func (c *container) accept(block []byte) error {
	c.rest = block
	for {
		r := reader{data: block}
		r.skip(c.schema.root, 0)
		if r.at > maxRecordBytes {
			r.fail(errRecordSize)
		}
		block = block[r.at:]
		if r.err != nil || r.at == 0 || len(block) == 0 {
			return r.err
		}
	}
}

// tap is a codec that shows each block to a container.
type tap struct {
	ocf.Codec
	into *container
}

func (t tap) DecompressBounded(src []byte, limit int64) ([]byte, error) {
	if codec, compressed := t.Codec.(ocf.BoundedDecompressor); compressed {
		var err error
		if src, err = codec.DecompressBounded(src, limit); err != nil {
			return nil, err
		}
	}
	return src, t.into.accept(src)
}

// uncompressed stands in for the library's null codec, which it does not export.
type uncompressed struct{}

func (uncompressed) Name() string                          { return "null" }
func (uncompressed) Compress(src []byte) ([]byte, error)   { return src, nil }
func (uncompressed) Decompress(src []byte) ([]byte, error) { return src, nil }
func (uncompressed) Close() error                          { return nil }
