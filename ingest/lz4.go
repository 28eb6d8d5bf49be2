package ingest

import (
	"errors"

	"github.com/pierrec/lz4/v4"
)

// The flags of an LZ4 frame.
const (
	lz4Magic       = "\x04\x22\x4d\x18"
	lz4Independent = 0x20
	lz4BlockSums   = 0x10
	lz4HasSize     = 0x08
	lz4ContentSum  = 0x04
	lz4Stored      = 1 << 31
)

var errLZ4 = errors.New("bad LZ4 frame")

// unlz4 walks the frames itself. The library's reader copies each block twice and checks sums
// that the batch's CRC has made needless, which doubles the cost.
func (u *unpacker) unlz4(b []byte) error {
	for u.out = u.out[:0]; len(b) > 0; {
		if len(b) < 7 || string(b[:4]) != lz4Magic || b[4]>>6 != 1 {
			return errLZ4
		}
		flags, largest, start := int(b[4]), 1<<(8+2*(b[5]>>4&7)), len(u.out)
		for b = b[min(len(b), 7+flags&lz4HasSize):]; ; {
			if len(b) < 4 {
				return errLZ4
			}
			header := le.Uint32(b)
			size := int(header &^ lz4Stored)
			if header == 0 {
				b = b[min(len(b), 4+flags&lz4ContentSum):]
				break
			}
			if size > len(b)-4 {
				return errLZ4
			}
			if flags&lz4Independent != 0 {
				start = len(u.out)
			}
			if err := u.lz4Block(b[4:4+size], header&lz4Stored != 0, start, largest); err != nil {
				return err
			}
			b = b[min(len(b), 4+size+flags&lz4BlockSums/4):]
		}
	}
	return nil
}

// lz4Block appends one block, which may refer to the output from start on.
func (u *unpacker) lz4Block(block []byte, stored bool, start, largest int) error {
	for {
		room := u.out[len(u.out):cap(u.out)]
		if stored && len(room) >= len(block) {
			u.out = append(u.out, block...)
			return nil
		}
		if !stored && len(room) > 0 {
			// A lack of room looks like damage, until there is room for any block.
			n, err := lz4.UncompressBlockWithDict(block, room, u.out[start:])
			if err == nil || len(room) >= largest {
				u.out = u.out[:len(u.out)+max(n, 0)]
				return err
			}
		}
		if err := u.grow(); err != nil {
			return err
		}
	}
}
