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

// inBinary passes on each id that bytes which are no text may have, as Avro, Protobuf, MessagePack, CBOR or BSON would write it.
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
		if n, is := taggedInteger(record); is {
			tryNumber(n)
		}
		if len(record) >= 4 {
			tryNumber(int64(binary.LittleEndian.Uint32(record)))
		}
		const emptyCBORText = 0x60 // to which its length is added, so it starts with a letter and is no word of its own
		if length := int(record[0]) - emptyCBORText; length > 0 && length < len(record) {
			try(record[1 : 1+length])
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

// taggedInteger reads one that is too large for a single byte. It takes none for negative, as hardly an id is.
func taggedInteger(record []byte) (n int64, is bool) {
	tag := record[0]
	inMessagePack, inCBOR := 0xcc <= tag && tag <= 0xd3, 0x18 <= tag && tag <= 0x1b
	if !inMessagePack && !inCBOR {
		return 0, false
	}
	width := 1 << (tag % 4)
	if width >= len(record) {
		return 0, false
	}
	for _, b := range record[1 : 1+width] {
		n = n<<8 | int64(b)
	}
	return n, true
}
