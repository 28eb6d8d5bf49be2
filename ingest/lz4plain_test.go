package ingest

import "encoding/binary"

// plainLZ4 follows the LZ4 frame and block formats a byte at a time, and shares no code with the library.
// Like the worker it checks no checksum, and knows no dictionary.
func plainLZ4(frames []byte) (out []byte, valid bool) {
	in := &plainInput{rest: frames, valid: true}
	for in.valid && len(in.rest) > 0 {
		magic, flags, sizeCode := in.number(4), in.number(1), in.number(1)>>4&7
		has := func(bit int) bool { return flags>>bit&1 == 1 }
		if magic != 0x184D2204 || flags>>6 != 1 || has(0) || sizeCode < 4 {
			return out, false
		}
		if has(3) {
			in.take(8) // the content's size
		}
		in.take(1) // the header's checksum
		largest, history := []int{64 << 10, 256 << 10, 1 << 20, 4 << 20}[sizeCode-4], len(out)
		for header := in.number(4); in.valid && header != 0; header = in.number(4) {
			block, start := in.take(header&0x7fffffff), len(out)
			if has(5) {
				history = start
			}
			valid = true
			if header>>31 == 1 {
				out = append(out, block...)
			} else {
				out, valid = plainBlock(out, block, history)
			}
			if !valid || len(out)-start > largest {
				return out, false
			}
			if has(4) {
				in.take(4)
			}
		}
		if has(2) {
			in.take(4)
		}
	}
	return out, in.valid
}

// plainBlock appends sequences: some literal bytes, and then a copy of earlier output, from history on.
func plainBlock(out, block []byte, history int) ([]byte, bool) {
	in := &plainInput{rest: block, valid: true}
	for in.valid && len(in.rest) > 0 {
		token := in.number(1)
		out = append(out, in.take(in.length(token>>4))...)
		if len(in.rest) == 0 && token&15 == 0 {
			break
		}
		distance := in.number(2)
		size := 4 + in.length(token&15)
		if distance == 0 || distance > len(out)-history {
			return out, false
		}
		for range size {
			out = append(out, out[len(out)-distance])
		}
	}
	return out, in.valid
}

type plainInput struct {
	rest  []byte
	valid bool
}

func (in *plainInput) take(n int) []byte {
	if n > len(in.rest) {
		in.rest, in.valid = nil, false
		return nil
	}
	taken := in.rest[:n]
	in.rest = in.rest[n:]
	return taken
}

func (in *plainInput) number(size int) int {
	var word [8]byte
	copy(word[:], in.take(size))
	return int(binary.LittleEndian.Uint64(word[:]))
}

// length adds the bytes that follow a nibble of 15.
func (in *plainInput) length(nibble int) int {
	for more := nibble == 15; more; {
		next := in.number(1)
		nibble, more = nibble+next, next == 255
	}
	return nibble
}
