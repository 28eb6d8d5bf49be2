package ingest

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/headcount/headcount/internal/format/wire"
)

// inflater decompresses one batch after another. One that is larger than a piece is never held whole. It is decompressed
// twice instead, as its records count only if all of it is sound and within maxBatchBytes.
type inflater struct {
	codecs codecs
	codec  codec
	out    []byte
	left   int // the batch's bytes that refill has yet to give

	memory   Memory
	take     func(bytes int) error
	held     int
	forCodec int   // of those bytes
	stopped  error // why no more is wanted, which is no fault of the batch
}

// hold makes sure of a buffer's memory. It gives back what it has first, as two that waited while holding some could wait for each other.
func (z *inflater) hold(bytes int) error {
	if bytes <= z.held || z.stopped != nil {
		return z.stopped
	}
	if z.held > 0 {
		z.memory.Give(z.held)
	}
	z.held, z.stopped = 0, z.take(bytes)
	if z.stopped == nil {
		z.held = bytes
	}
	return z.stopped
}

func (z *inflater) holdForCodec(bytes int) error {
	z.forCodec = bytes
	return z.hold(bytes)
}

func (z *inflater) giveBack() {
	z.codecs.forget()
	if z.held > 0 {
		z.memory.Give(z.held)
	}
	if z.held > 0 || z.stopped != nil { // it may be huge
		z.out = nil
	}
	z.held, z.forCodec = 0, 0
}

// open returns the start of a batch's records. What earlier calls returned stays valid.
func (z *inflater) open(codec uint16, packed []byte) (data []byte, err error) {
	z.left = 0
	if codec == 0 {
		return packed, nil
	}
	start := len(z.out)
	if z.codec, err = z.codecs.numbered(codec, z.holdForCodec); err == nil {
		err = z.measure(packed)
	}
	if err != nil && !errors.Is(err, errBatchSize) {
		err = fmt.Errorf("the record batch does not decompress: %w", err)
	}
	return z.out[start:], err
}

// measure decompresses the whole batch. It leaves it in z.out if it can, and else starts again.
func (z *inflater) measure(packed []byte) (err error) {
	start, dropped := len(z.out), 0
	for z.codec.start(packed); err == nil; {
		if len(z.out)-start > pieceBytes {
			dropped += len(z.out) - start
			z.out = z.out[:start]
		}
		z.out, err = z.codec.next(z.out)
		if dropped+len(z.out)-start > maxBatchBytes {
			return errBatchSize
		}
	}
	if !errors.Is(err, io.EOF) {
		return err
	}
	if dropped > 0 {
		z.left = dropped + len(z.out) - start
		z.out = z.out[:start]
		z.codec.start(packed)
	}
	return nil
}

// refill returns the part of a record that was left over, with at least the rest of it. It overwrites all earlier records.
func (z *inflater) refill(part []byte) []byte {
	z.out = append(z.out[:0], part...)
	for z.left > 0 {
		size, rest := wire.Varint(z.out)
		lacking := size - int64(len(rest))
		whole := rest != nil && lacking <= 0
		malformed := lacking > int64(z.left) || rest == nil && len(z.out) >= binary.MaxVarintLen64
		if whole || malformed {
			break
		}
		if room := int(lacking) + pieceBytes; size > pieceBytes && room > cap(z.out)-len(z.out) {
			if z.hold(z.forCodec+len(z.out)+room) != nil {
				break
			}
			z.out = slices.Grow(z.out, room)
		}
		before := len(z.out)
		var err error
		z.out, err = z.codec.next(z.out)
		z.left -= len(z.out) - before
		if err != nil {
			break
		}
	}
	return z.out
}
