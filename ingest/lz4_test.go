package ingest

import (
	"bytes"
	"io"
	"math/rand/v2"
	"testing"

	"github.com/pierrec/lz4/v4"
)

func lz4Frame(t testing.TB, content []byte, options ...lz4.Option) []byte {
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

func TestLZ4Frames(t *testing.T) {
	noise := make([]byte, 100_000) // which is stored, not compressed
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	content := append(bytes.Repeat([]byte(plainView), 9000), noise...)
	for i, options := range [][]lz4.Option{
		nil,
		{lz4.BlockSizeOption(lz4.Block64Kb), lz4.ChecksumOption(false)},
		{lz4.BlockSizeOption(lz4.Block64Kb), lz4.BlockChecksumOption(true), lz4.SizeOption(uint64(len(content)))},
	} {
		frame, u := lz4Frame(t, content, options...), new(unpacker)
		if err := u.unlz4(bytes.Repeat(frame, 2)); err != nil || !bytes.Equal(u.out, bytes.Repeat(content, 2)) {
			t.Errorf("options %d: %d bytes, %v", i, len(u.out), err)
		}
		if u.unlz4(frame[:len(frame)/2]) == nil {
			t.Errorf("options %d: half a frame passed", i)
		}
	}
	// Two linked blocks: "abcd", then a match of it and "e".
	u := new(unpacker)
	err := u.unlz4([]byte(lz4Magic + "\x40\x40\xc0" + "\x04\x00\x00\x80abcd" + "\x05\x00\x00\x00\x00\x04\x00\x10e" + "\x00\x00\x00\x00"))
	if err != nil || string(u.out) != "abcdabcde" {
		t.Errorf("linked blocks: %q, %v", u.out, err)
	}
}

func FuzzLZ4(f *testing.F) {
	f.Add(lz4Frame(f, bytes.Repeat([]byte(plainView), 3)))
	f.Add(lz4Frame(f, []byte("x"), lz4.BlockSizeOption(lz4.Block64Kb), lz4.ChecksumOption(false)))
	u := new(unpacker)
	f.Fuzz(func(t *testing.T, frame []byte) {
		if u.unlz4(frame) != nil {
			return
		}
		if want, err := io.ReadAll(lz4.NewReader(bytes.NewReader(frame))); err == nil && !bytes.HasPrefix(u.out, want) {
			t.Errorf("got %q, and the library %q", u.out, want)
		}
	})
}
