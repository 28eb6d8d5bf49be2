package ingest

import (
	"encoding/binary"
	"errors"
	"io"
	"slices"

	"github.com/pierrec/lz4/v4"
)

// The flags of an LZ4 frame.
const (
	lz4Magic       = "\x04\x22\x4d\x18"
	lz4Independent = 0x20
	lz4BlockSums   = 0x10
	lz4HasSize     = 0x08
	lz4ContentSum  = 0x04
	lz4HasDict     = 0x01
	lz4Stored      = 1 << 31

	lz4Reach = 64 << 10 // how far back a block may refer
)

var errLZ4 = errors.New("bad LZ4 frame")

// lz4Frames walks the frames itself. The library's reader copies each block twice and checks sums
// that the batch's CRC has made needless, which doubles the cost.
type lz4Frames struct {
	rest    []byte
	flags   int // of the frame, or 0 between two
	largest int // block
	history []byte
}

func (z *lz4Frames) start(packed []byte) { z.rest, z.flags = packed, 0 }

func (z *lz4Frames) next(out []byte) ([]byte, error) {
	if z.flags == 0 && len(z.rest) == 0 {
		return out, io.EOF
	}
	if z.flags == 0 {
		return out, z.beginFrame()
	}
	field, ok := z.take(4)
	if !ok {
		return out, errLZ4
	}
	header := binary.LittleEndian.Uint32(field)
	if header == 0 {
		return out, z.endFrame()
	}
	// Each flag of a size or a sum happens to be a multiple of the bytes that it adds.
	size := int(header &^ lz4Stored)
	block, ok := z.take(size + z.flags&lz4BlockSums/4)
	if !ok {
		return out, errLZ4
	}
	return z.appendBlock(out, block[:size], header&lz4Stored != 0)
}

func (z *lz4Frames) take(n int) (b []byte, ok bool) {
	if n > len(z.rest) {
		return nil, false
	}
	b, z.rest = z.rest[:n], z.rest[n:]
	return b, true
}

func (z *lz4Frames) beginFrame() error {
	b, ok := z.take(7)
	if !ok || string(b[:4]) != lz4Magic {
		return errLZ4
	}
	flags, sizeCode := int(b[4]), b[5]>>4&7
	if _, ok := z.take(flags & lz4HasSize); !ok || flags>>6 != 1 || flags&lz4HasDict != 0 || sizeCode < 4 {
		return errLZ4
	}
	z.flags, z.largest, z.history = flags, 1<<(8+2*sizeCode), z.history[:0]
	return nil
}

func (z *lz4Frames) endFrame() error {
	if _, ok := z.take(z.flags & lz4ContentSum); !ok {
		return errLZ4
	}
	z.flags = 0
	return nil
}

func (z *lz4Frames) appendBlock(out, block []byte, stored bool) (_ []byte, err error) {
	out = slices.Grow(out, z.largest)
	room, n := out[len(out):len(out)+z.largest], len(block)
	if !stored {
		n, err = lz4.UncompressBlockWithDict(block, room, z.history)
	} else if copy(room, block) < n {
		err = errLZ4
	}
	if err != nil {
		return out, err
	}
	if z.flags&lz4Independent == 0 {
		z.history = append(z.history, room[max(0, n-lz4Reach):n]...)
		z.history = slices.Delete(z.history, 0, max(0, len(z.history)-lz4Reach))
	}
	return out[:len(out)+n], nil
}
