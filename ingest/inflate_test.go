package ingest

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// manyValues fill three pieces.
func manyValues() (values []string) {
	for i := range 3 * pieceBytes / 1000 {
		values = append(values, fmt.Sprintf("%0*d", 900+i%200, i))
	}
	return values
}

func chunked(t *testing.T, f *Fetch, from int64, memory *meter) (values []string, err error) {
	err = f.InChunks(t.Context(), from, memory, func(records []Record) error {
		for _, r := range records {
			if r.Damage != nil {
				r.Value = []byte("lost")
			}
			values = append(values, string(r.Value))
		}
		return nil
	})
	equal(t, memory.held, 0)
	return values, err
}

func TestLargeBatchesAreReadInPieces(t *testing.T) {
	values := manyValues()
	n := int64(len(values))
	for codec := range packers {
		f := loaded(t, build(0, packed(codec), "a"), build(1, packed(codec), values...), build(1+n, packed(codec), "z"))
		all := slices.Concat([]string{"a"}, values, []string{"z"})
		for _, from := range []int64{0, n - 5} {
			// Only zstd needs memory, for its window.
			got, err := chunked(t, f, from, &meter{most: map[int]int{4: 8 << 20}[codec]})
			if err != nil || !slices.Equal(got, all[from:]) {
				t.Errorf("codec %d, from %d: %d values, %v", codec, from, len(got), err)
			}
		}
	}
}

func TestALargeZstdStreamThatStatesNoSizeIsWhole(t *testing.T) {
	values := manyValues()
	f := loaded(t, build(0, func(b *kmsg.RecordBatch) {
		var out bytes.Buffer
		w, err := zstd.NewWriter(&out)
		must(t, err)
		for _, part := range [][]byte{b.Records[:1000], b.Records[1000:]} { // so a block lies across the end of a piece
			_, err := w.Write(part)
			must(t, errors.Join(err, w.Flush()))
		}
		must(t, w.Close())
		b.Attributes, b.Records = 4, out.Bytes()
	}, values...))
	if got, err := chunked(t, f, 0, &meter{most: 8 << 20}); err != nil || !slices.Equal(got, values) {
		t.Errorf("%d values, %v", len(got), err)
	}
}

func TestALargeBatchThatEndsBadlyIsLostWhole(t *testing.T) {
	values := manyValues()
	for codec := 1; codec < len(packers); codec++ {
		f := loaded(t, build(0, func(b *kmsg.RecordBatch) { packed(codec)(b); b.Records = b.Records[:len(b.Records)-9] }, values...))
		got, err := chunked(t, f, 0, &meter{most: 8 << 20})
		if err != nil || !slices.Equal(got, slices.Repeat([]string{"lost"}, len(values))) {
			t.Errorf("codec %d: %d values, %v", codec, len(got), err)
		}
	}
}

func TestADamagedZstdBatchAsksForNoMemory(t *testing.T) {
	hugeWindowThenBadBlock := []byte{0x28, 0xb5, 0x2f, 0xfd, 0, 17 << 3, 0x07, 0, 0}
	f := loaded(t, build(0, func(b *kmsg.RecordBatch) { b.Attributes, b.Records = 4, hugeWindowThenBadBlock }, "a"))
	if got, err := chunked(t, f, 0, &meter{}); err != nil || !slices.Equal(got, []string{"lost"}) {
		t.Errorf("%q, %v", got, err)
	}
}

func TestWhatCannotBeReadInPiecesAsksForMemory(t *testing.T) {
	values := manyValues()
	withHuge := slices.Insert(slices.Clone(values), 5000, strings.Repeat("x", 5*pieceBytes))
	bare := func(b *kmsg.RecordBatch) { b.Attributes, b.Records = 2, snappy.Encode(nil, b.Records) }
	for name, c := range map[string]struct {
		edit   func(*kmsg.RecordBatch)
		values []string
	}{"a huge record": {packed(3), withHuge}, "bare snappy": {bare, values}} {
		f, roomy := loaded(t, build(7, c.edit, c.values...)), &meter{most: 7 * pieceBytes}
		if got, err := chunked(t, f, 0, roomy); err != nil || !slices.Equal(got, c.values) || roomy.peak < 2*pieceBytes {
			t.Errorf("%s: %d values with %d bytes, %v", name, len(got), roomy.peak, err)
		}
		got, err := chunked(t, f, 0, &meter{most: 2 * pieceBytes})
		if !errors.As(err, new(TooLarge)) || !strings.Contains(err.Error(), "offset 7") || !slices.Equal(got, c.values[:len(got)]) {
			t.Errorf("%s, with too little memory: %d values, %v", name, len(got), err)
		}
	}
}
