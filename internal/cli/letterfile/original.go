package letterfile

import (
	"encoding/base64"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"slices"

	"github.com/headcount/headcount/internal/cli/producer"
	"github.com/headcount/headcount/internal/format/wire"
	"github.com/headcount/headcount/internal/letters/resend"
	"github.com/headcount/headcount/internal/query"
)

// originalOf returns the event that a letter's copy will stand for: the letter's own, unless that is a copy itself.
func originalOf(l *query.Letter, name resend.Letter) *resend.Original {
	headers := []byte(l.Headers)
	if first := resend.FindOriginal(headers); first != nil {
		first.Part = first.PartOf(name.Event)
		return first
	}
	o := &resend.Original{Letter: name, Topic: l.Topic, Time: -1, Frame: []byte(l.Frame), Transcribed: l.Transcribed,
		Key: []byte(l.Key), Value: []byte(l.Payload)}
	if l.RecordTime != nil {
		o.Time = l.RecordTime.UnixMilli()
	}
	for name, content := range wire.Headers(headers) {
		o.Headers = append(o.Headers, resend.Field{Name: string(name), Content: content})
	}
	return o
}

// sealed is an original in a file. It is in base64 and has a checksum, so that a search and replace corrects only the copy.
type sealed resend.Original

var errSeal = errors.New("original must stay as the export gave it")

func (s *sealed) appendText(text []byte) []byte {
	headers := make([]byte, 0, len(s.Value)+256)
	for _, f := range (*resend.Original)(s).Fields() {
		headers = wire.AppendHeader(headers, f.Name, f.Content)
	}
	return base64.StdEncoding.AppendEncode(text, binary.BigEndian.AppendUint32(headers, crc32.ChecksumIEEE(headers)))
}

func (s *sealed) UnmarshalText(text []byte) error {
	content, err := base64.StdEncoding.AppendDecode(nil, text)
	if err != nil || len(content) < crc32.Size {
		return errSeal
	}
	headers, sum := content[:len(content)-crc32.Size], content[len(content)-crc32.Size:]
	o := resend.FindOriginal(headers)
	if o == nil || binary.BigEndian.Uint32(sum) != crc32.ChecksumIEEE(headers) {
		return errSeal
	}
	*s = sealed(*o)
	return nil
}

// Carry makes a copy's record go to its original's partition, and carry that. If both would be too large, it only names the original.
// It reports whether the original is whole.
func Carry(r *producer.Record, o *resend.Original) (whole bool) {
	r.Partition = &o.Letter.Partition
	own := r.Headers
	carry := func(o *resend.Original) {
		r.Headers = slices.Clone(own)
		for _, f := range o.Fields() {
			r.Headers = append(r.Headers, producer.Header{Key: f.Name, Value: f.Content})
		}
	}
	if carry(o); r.Fits() {
		return len(o.Value) > 0
	}
	carry(&resend.Original{Letter: o.Letter, Part: o.Part})
	return false
}
