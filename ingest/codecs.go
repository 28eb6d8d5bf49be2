package ingest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
)

const (
	// maxBatchBytes caps a decompressed batch. Producers' batches are about 1 MiB at most.
	maxBatchBytes = 128 << 20
	// pieceBytes is the most that a codec gives at once without asking for memory.
	pieceBytes = 4 << 20
	readBytes  = 256 << 10
)

var errBatchSize = fmt.Errorf("the record batch is over %d MiB when decompressed", maxBatchBytes>>20)

// codec decompresses a batch piece by piece.
type codec interface {
	start(packed []byte)
	// next appends a piece. It returns io.EOF with the last one, or after it.
	next(out []byte) ([]byte, error)
}

// codecs has one of each.
type codecs struct {
	gzip   gzipMembers
	snappy snappyBlocks
	lz4    lz4Frames
	zstd   zstdFrames
}

// numbered returns a codec that calls hold before it makes a buffer that is larger than a piece.
func (c *codecs) numbered(number uint16, hold func(bytes int) error) (codec, error) {
	c.snappy.hold, c.zstd.hold = hold, hold
	if all := [...]codec{&c.gzip, &c.snappy, &c.lz4, &c.zstd}; int(number) <= len(all) {
		return all[number-1], nil
	}
	return nil, fmt.Errorf("unknown codec %d", number)
}

// forget lets go of the last batches.
func (c *codecs) forget() {
	for _, each := range [...]codec{&c.gzip, &c.snappy, &c.lz4, &c.zstd} {
		each.start(nil)
	}
}

func readPiece(r io.Reader, out []byte) ([]byte, error) {
	out = slices.Grow(out, readBytes)
	n, err := r.Read(out[len(out) : len(out)+readBytes])
	return out[:len(out)+n], err
}

type gzipMembers struct {
	in     bytes.Reader
	reader gzip.Reader
	begun  bool
}

func (z *gzipMembers) start(packed []byte) {
	z.in.Reset(packed)
	z.begun = false
}

func (z *gzipMembers) next(out []byte) ([]byte, error) {
	if !z.begun {
		z.begun = true
		if err := z.reader.Reset(&z.in); err != nil {
			return out, noEOF(err)
		}
	}
	return readPiece(&z.reader, out)
}

func noEOF(err error) error {
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}

// snappyBlocks reads Java's framing, or else one bare block, which can only be decompressed whole.
type snappyBlocks struct {
	rest   []byte
	framed bool
	hold   func(bytes int) error
}

const (
	xerialMagic  = "\x82SNAPPY\x00"
	xerialHeader = 16
)

func (z *snappyBlocks) start(packed []byte) {
	z.rest, z.framed = packed, len(packed) >= xerialHeader && bytes.HasPrefix(packed, []byte(xerialMagic))
	if z.framed {
		z.rest = packed[xerialHeader:]
	}
}

func (z *snappyBlocks) next(out []byte) ([]byte, error) {
	if !z.framed {
		return z.decode(out, z.rest, io.EOF)
	}
	if len(z.rest) < 4 {
		return out, io.EOF
	}
	end := 4 + int(be.Uint32(z.rest))
	if end > len(z.rest) {
		return out, io.ErrUnexpectedEOF
	}
	block := z.rest[4:end]
	z.rest = z.rest[end:]
	return z.decode(out, block, nil)
}

// decode appends a block, and returns then if all is well.
func (z *snappyBlocks) decode(out, block []byte, then error) ([]byte, error) {
	size, err := s2.DecodedLen(block)
	if err != nil {
		return out, err
	}
	if size > maxBatchBytes {
		return out, errBatchSize
	}
	if size > pieceBytes {
		if err := z.hold(size); err != nil {
			return out, err
		}
	}
	out = slices.Grow(out, size)
	if _, err := s2.Decode(out[len(out):len(out)+size], block); err != nil {
		return out, err
	}
	return out[:len(out)+size], then
}

// zstdFrames decompresses a small batch at once. A large one is a stream, which needs memory for its window.
type zstdFrames struct {
	packed        []byte
	whole, stream *zstd.Decoder
	hold          func(bytes int) error
}

const zstdBlockBytes = 128 << 10

func (z *zstdFrames) start(packed []byte) { z.packed, z.stream = packed, nil }

func (z *zstdFrames) next(out []byte) (_ []byte, err error) {
	if z.stream != nil {
		out, err = readPiece(z.stream, out)
		if errors.Is(err, zstd.ErrDecoderSizeExceeded) {
			err = errBatchSize
		}
		return out, err
	}
	options := []zstd.DOption{zstd.WithDecoderMaxMemory(maxBatchBytes), zstd.WithDecoderConcurrency(1), zstd.WithDecodeAllCapLimit(true)}
	if z.whole == nil {
		if z.whole, err = zstd.NewReader(nil, options...); err != nil {
			return out, err
		}
	}
	out = slices.Grow(out, pieceBytes)
	piece, err := z.whole.DecodeAll(z.packed, out[len(out):len(out):len(out)+pieceBytes])
	if err == nil {
		return append(out, piece...), io.EOF
	}
	// In the block that did not fit, a lack of room may look like damage. So there the stream decides.
	if len(piece) < pieceBytes-zstdBlockBytes && !errors.Is(err, zstd.ErrDecoderSizeExceeded) {
		return out, err
	}
	if window := zstdWindow(z.packed); window > pieceBytes && window <= maxBatchBytes {
		if err := z.hold(int(window)); err != nil {
			return out, err
		}
	}
	z.stream, err = zstd.NewReader(bytes.NewReader(z.packed), options...)
	return out, err
}

func zstdWindow(packed []byte) uint64 {
	var h zstd.Header
	_ = h.Decode(packed) // the decoder reports a bad one
	if h.SingleSegment {
		return h.FrameContentSize
	}
	return h.WindowSize
}
