package ingest

import (
	"encoding/binary"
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
	lz4HasDict     = 0x01
	lz4Stored      = 1 << 31
)

var errLZ4 = errors.New("bad LZ4 frame")

// unlz4 walks the frames itself. The library's reader copies each block twice and checks sums
// that the batch's CRC has made needless, which doubles the cost.
func (u *unpacker) unlz4(b []byte) (err error) {
	u.out = u.out[:0]
	for len(b) > 0 && err == nil {
		b, err = u.lz4Frame(b)
	}
	return err
}

// lz4Frame appends the content of one frame, and returns what follows it.
func (u *unpacker) lz4Frame(b []byte) (rest []byte, _ error) {
	if len(b) < 7 || string(b[:4]) != lz4Magic {
		return nil, errLZ4
	}
	flags, sizeCode := int(b[4]), b[5]>>4&7
	if flags>>6 != 1 || flags&lz4HasDict != 0 || sizeCode < 4 {
		return nil, errLZ4
	}
	// Each of these flags happens to be a multiple of the bytes that it adds.
	sizeBytes, blockSumBytes, contentSumBytes := flags&lz4HasSize, flags&lz4BlockSums/4, flags&lz4ContentSum
	largest := 1 << (8 + 2*sizeCode)
	start := len(u.out)
	for at := 7 + sizeBytes; at+4 <= len(b); {
		header := binary.LittleEndian.Uint32(b[at:])
		at += 4
		if header == 0 && at+contentSumBytes <= len(b) {
			return b[at+contentSumBytes:], nil
		}
		size := int(header &^ lz4Stored)
		if header == 0 || size > len(b)-at {
			break
		}
		if flags&lz4Independent != 0 {
			start = len(u.out)
		}
		before := len(u.out)
		if err := u.lz4Block(b[at:at+size], header&lz4Stored != 0, start, largest); err != nil {
			return nil, err
		}
		// Or the verdict would depend on how much room earlier batches had left.
		if len(u.out)-before > largest {
			break
		}
		at += size + blockSumBytes
	}
	return nil, errLZ4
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
