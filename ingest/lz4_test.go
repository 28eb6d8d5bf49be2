package ingest

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"testing"

	"github.com/pierrec/lz4/v4"
)

// linkedBlocks is a frame of "abcd", and then a match of it and "e".
const linkedBlocks = lz4Magic + "\x40\x40\xc0" + "\x04\x00\x00\x80abcd" + "\x05\x00\x00\x00\x00\x04\x00\x10e" + "\x00\x00\x00\x00"

func packLZ4(t testing.TB, content []byte, options ...lz4.Option) []byte {
	var frame bytes.Buffer
	w := lz4.NewWriter(&frame)
	if err := w.Apply(options...); err != nil {
		t.Fatal(err)
	}
	if _, err := w.Write(content); err != nil || w.Close() != nil {
		t.Fatal(err)
	}
	return frame.Bytes()
}

var lz4Room = make([]byte, 0, 5<<20)

func unlz4(frames []byte) (out []byte, err error) {
	var z lz4Frames
	z.start(frames)
	for out = lz4Room; err == nil && len(out) < 32<<20; {
		out, err = z.next(out)
	}
	if errors.Is(err, io.EOF) {
		return out, nil
	}
	return out, err
}

func TestLZ4Frames(t *testing.T) {
	noise := make([]byte, 100_000) // which is stored, not compressed
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	content := append(bytes.Repeat([]byte(plainView), 9000), noise...)
	for i, options := range [][]lz4.Option{
		nil,
		{lz4.BlockSizeOption(lz4.Block64Kb), lz4.ChecksumOption(false)},
		{lz4.BlockSizeOption(lz4.Block64Kb), lz4.BlockChecksumOption(true), lz4.SizeOption(uint64(len(content)))},
	} {
		frame := packLZ4(t, content, options...)
		if out, err := unlz4(bytes.Repeat(frame, 2)); err != nil || !bytes.Equal(out, bytes.Repeat(content, 2)) {
			t.Errorf("options %d: %d bytes, %v", i, len(out), err)
		}
		if _, err := unlz4(frame[:len(frame)/2]); err == nil {
			t.Errorf("options %d: half a frame passed", i)
		}
	}
	out, err := unlz4([]byte(linkedBlocks))
	if err != nil || string(out) != "abcdabcde" {
		t.Errorf("linked blocks: %q, %v", out, err)
	}
}

func FuzzLZ4(f *testing.F) {
	views := bytes.Repeat([]byte(plainView), 3)
	f.Add(packLZ4(f, views))
	f.Add(packLZ4(f, []byte("x"), lz4.BlockSizeOption(lz4.Block64Kb), lz4.ChecksumOption(false)))
	f.Add(packLZ4(f, views, lz4.BlockChecksumOption(true), lz4.SizeOption(uint64(len(views)))))
	f.Add([]byte(linkedBlocks + linkedBlocks))
	f.Add(bytes.TrimSuffix(packLZ4(f, nil), []byte{0x02}))                                // its checksum is cut short
	f.Add([]byte(lz4Magic + "\x61\x40\x01" + "\x00\x00\x00\x00"))                         // it claims a dictionary
	f.Add(bytes.Replace(packLZ4(f, make([]byte, 70_000)), []byte{0x70}, []byte{0x40}, 1)) // a block is over the size it states
	f.Fuzz(func(t *testing.T, frames []byte) {
		want, valid := plainLZ4(frames)
		out, err := unlz4(frames)
		if len(want) > 16<<20 {
			t.Skip("the limit on a batch has its own test")
		}
		if valid != (err == nil) || valid && !bytes.Equal(out, want) {
			t.Errorf("got %.200q and %v; by the format, %.200q and valid is %t", out, err, want, valid)
		}
		if out, err := unlz4(packLZ4(t, frames, lz4.BlockSizeOption(lz4.Block64Kb))); err != nil || !bytes.Equal(out, frames) {
			t.Errorf("the library's frame of the input came back as %.200q: %v", out, err)
		}
	})
}
