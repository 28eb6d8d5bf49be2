package erasure

import (
	"bytes"
	"encoding/binary"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/google/uuid"

	"github.com/headcount/headcount/internal/format/schema"
	"github.com/headcount/headcount/internal/spelling"
)

// inBinary passes on each id that bytes which are no text may have, as Avro, Protobuf or MessagePack would write it.
// Such a record could not be parsed, so every place in it is tried, and a short id is often found by chance.
func (s *Set) inBinary(record []byte, each func(id []byte)) {
	if utf8.Valid(record) && !bytes.ContainsFunc(record, func(r rune) bool { return r < ' ' && r != '\t' && r != '\n' && r != '\r' }) {
		return
	}
	if _, framed := schema.ID(record); framed {
		record = record[schema.FrameBytes:]
	}
	try := func(id []byte) {
		if _, possible := slices.BinarySearch(s.lengths, uint16(len(id))); possible {
			each(id)
		}
	}
	const mostPadding = 256
	longest := mostPadding + int64(slices.Max(append([]uint16{0}, s.lengths...)))
	var text []byte
	tryNumber := func(n int64) {
		text = strconv.AppendInt(text[:0], n, 10)
		try(text)
	}
	for ; len(record) > 0; record = record[1:] {
		if n, is := messagePackInteger(record); is {
			tryNumber(n)
		}
		n, size := binary.Uvarint(record)
		if size <= 0 {
			continue
		}
		zigzag, rest := int64(n>>1)^-int64(n&1), record[size:]
		for _, number := range [...]int64{int64(n), zigzag} {
			tryNumber(number)
			if number > 0 && number <= int64(len(rest)) { // then it may be the length of a text
				try(rest[:number])
				if number <= longest && !spelling.IsPlain(rest[:number]) {
					text = spelling.AppendTidy(text[:0], rest[:number])
					try(text)
				}
			}
		}
		if len(record) >= 8 {
			tryNumber(int64(binary.LittleEndian.Uint64(record)))
		}
		if len(record) >= 16 {
			try([]byte(uuid.UUID(record).String()))
		}
	}
}

// messagePackInteger reads one that is too large for a single byte. It takes none for negative, as hardly an id is.
func messagePackInteger(record []byte) (n int64, is bool) {
	const first, last = 0xcc, 0xd3
	if record[0] < first || record[0] > last {
		return 0, false
	}
	width := 1 << ((record[0] - first) % 4)
	if width >= len(record) {
		return 0, false
	}
	for _, b := range record[1 : 1+width] {
		n = n<<8 | int64(b)
	}
	return n, true
}
