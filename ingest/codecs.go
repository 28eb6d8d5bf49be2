package ingest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/snappy/xerial"
	"github.com/klauspost/compress/zstd"
)

// maxBatchBytes caps a decompressed batch. Producers' batches are about 1 MiB at most.
const (
	maxBatchBytes  = 128 << 20
	keptBatchBytes = 4 << 20
)

var errBatchSize = fmt.Errorf("the record batch is over %d MiB when decompressed", maxBatchBytes>>20)

// unpacker holds the memory for reading batches. They are pooled, so there is about one a CPU
// however many partitions there are.
type unpacker struct {
	record Record
	out    []byte
	in     bytes.Reader
	gzip   gzip.Reader
}

var unpackers = sync.Pool{New: func() any { return new(unpacker) }}

var zstdDecoder = sync.OnceValues(func() (*zstd.Decoder, error) {
	return zstd.NewReader(nil, zstd.WithDecoderMaxMemory(maxBatchBytes), zstd.WithDecoderConcurrency(0))
})

func (u *unpacker) release() {
	if cap(u.out) > keptBatchBytes {
		u.out = nil
	}
	u.record = Record{}
	u.in.Reset(nil)
	unpackers.Put(u)
}

// unpack returns a batch's records, valid until the next call.
func (u *unpacker) unpack(codec uint16, packed []byte) ([]byte, error) {
	var err error
	u.in.Reset(packed)
	switch codec {
	case 0:
		return packed, nil
	case 1:
		if err = u.gzip.Reset(&u.in); err == nil {
			err = u.drain(&u.gzip)
		}
	case 2:
		err = u.unsnappy(packed)
	case 3:
		err = u.unlz4(packed)
	case 4:
		err = u.unzstd(packed)
	default:
		err = fmt.Errorf("unknown codec %d", codec)
	}
	if err != nil && !errors.Is(err, errBatchSize) {
		err = fmt.Errorf("the record batch does not decompress: %w", err)
	}
	return u.out, err
}

// grow doubles u.out, to one byte past the cap so that passing it shows.
func (u *unpacker) grow() error {
	if cap(u.out) > maxBatchBytes {
		return errBatchSize
	}
	size := max(256<<10, 2*cap(u.out))
	if size >= maxBatchBytes {
		size = maxBatchBytes + 1
	}
	u.out = append(make([]byte, 0, size), u.out...)
	return nil
}

func (u *unpacker) drain(r io.Reader) error {
	for u.out = u.out[:0]; ; {
		if len(u.out) == cap(u.out) {
			if err := u.grow(); err != nil {
				return err
			}
		}
		n, err := r.Read(u.out[len(u.out):cap(u.out)])
		u.out = u.out[:len(u.out)+n]
		if err == io.EOF {
			return nil
		} else if err != nil {
			return err
		}
	}
}

func (u *unpacker) unsnappy(packed []byte) error {
	for u.out = u.out[:0]; ; {
		if cap(u.out) > 0 {
			out, err := xerial.DecodeCapped(u.out, packed)
			if !errors.Is(err, xerial.ErrDstTooSmall) {
				u.out = append(u.out, out...) // in place
				return err
			}
		}
		if err := u.grow(); err != nil {
			return err
		}
	}
}

func (u *unpacker) unzstd(packed []byte) error {
	decoder, err := zstdDecoder()
	if err != nil {
		return err
	}
	if u.out, err = decoder.DecodeAll(packed, u.out[:0]); errors.Is(err, zstd.ErrDecoderSizeExceeded) {
		return errBatchSize
	}
	return err
}
