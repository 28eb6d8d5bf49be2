package protobuf

import (
	"bytes"
	"encoding/json"
	"errors"
	"math/rand/v2"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/headcount/headcount/internal/format"
)

func richPairs() []*pair {
	m := schema("Rich")
	pairs := []*pair{newPair(m, strings.Fields(`userId user_id page kind ok blob count text code other.page other.code child.other.at
		child.count tags.a tags.A tags.ab kids.0.page kids.1.tags.a f d u s fx sf fy sg far boxed note flags.true old.n old.s old.a
		old.part.x new.n new.next.bare new.by.a.n list.page nope`)...)}
	for _, path := range strings.Fields(`at at.seconds took day price times.a steps tags kids.1 child page.a blob.a note.a extra.a
		value any.n old.id tags.р other.other.text`) {
		pairs = append(pairs, newPair(m, path))
	}
	pairs = append(pairs, newPair(m, "user_id", "child.user_id", "child.child.at", "child.kind", "child.page"))
	return pairs
}

func FuzzProtobuf(f *testing.F) {
	for _, c := range meanings {
		f.Add(c.record)
	}
	pairs := richPairs()
	f.Fuzz(func(t *testing.T, record []byte) { checkRecord(t, pairs, record) })
}

func TestIntegersOfEveryLength(t *testing.T) {
	m := schema("Rich")
	p := newPair(m, "user_id", "count", "u")
	r := rand.New(rand.NewPCG(3, 4))
	for power := int64(1); power < 1e18; power *= 10 {
		for _, x := range []int64{power - 1, power, power + r.Int64N(9*power), -power} {
			record := cat(num(1, x), num(6, x), num(23, x), str(2, "padding"))
			p.agree(t, record, must(m.AppendJSON(nil, record)), nil)
		}
	}
}

func TestRandomRecords(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	pairs := richPairs()
	for range 2000 {
		record := randomRecord(r, schema("Rich"), 3)
		if len(record) > 0 && r.IntN(8) == 0 {
			record[r.IntN(len(record))] = byte(r.Uint32())
		}
		checkRecord(t, pairs, record)
	}
}

// randomRecord draws on a few neighbouring fields and a few values, so that repeats and rivals are common.
func randomRecord(r *rand.Rand, m *message, depth int) (b []byte) {
	words := []string{
		"", "a", "A", "aB", "Ab", "Р", "8 bytes!", "a long one\xff", "\xff before a word", "\xff", "\x01",
		`{"a":1}`, "/shop.Small", "/google.protobuf.Value",
	}
	numbers := []uint64{0, 1, 2, 12, 1 << 31, 1 << 32, 1<<64 - 1, 1<<64 - 2, 1e8, 1e16, r.Uint64() >> r.IntN(64)}
	first := r.IntN(len(m.fields))
	for range r.IntN(2*depth + 2) {
		f := m.fields[(first+r.IntN(6))%len(m.fields)]
		number, bits := f.desc.Number(), numbers[r.IntN(len(numbers))]
		tag := protowire.AppendTag(nil, number, f.wire)
		switch {
		case f.message != nil && depth == 0:
		case f.wire == protowire.StartGroupType:
			b = cat(b, group(number, randomRecord(r, f.message, depth-1)))
		case f.message != nil:
			b = cat(b, sub(number, randomRecord(r, f.message, depth-1)))
		case f.wire == protowire.BytesType || r.IntN(10) == 0:
			b = cat(b, str(number, words[r.IntN(len(words))]))
		case f.wire == protowire.Fixed32Type:
			b = cat(b, protowire.AppendFixed32(tag, uint32(bits)))
		case f.wire == protowire.Fixed64Type:
			b = cat(b, protowire.AppendFixed64(tag, bits))
		default:
			b = cat(b, num(number, int64(bits)))
		}
	}
	return b
}

func checkRecord(t *testing.T, pairs []*pair, record []byte) {
	if s, rest, err := rich.Indexed(record); err == nil {
		if len(rest) >= len(record) || !bytes.HasSuffix(record, rest) || s != schema(string(s.(*message).desc.FullName())) {
			t.Fatalf("%x: Indexed leaves %x", record, rest)
		}
	}
	m := pairs[0].m
	text, err := m.AppendJSON(nil, record)
	for _, p := range pairs {
		p.agree(t, record, text, err)
	}
	if err == nil {
		checkRoundTrip(t, m, text)
	}

	// Unlike this package, dynamicpb refuses bad UTF-8, goes deeper, and does not look inside an Any.
	namesType := bytes.Contains(record, []byte("shop.")) || bytes.Contains(record, []byte("google."))
	oracle, oracleErr := unmarshal(m, record)
	switch {
	case oracleErr != nil && (errors.Is(oracleErr, errOracle) || strings.Contains(oracleErr.Error(), "UTF-8")):
	case errors.Is(err, format.ErrDepth) || err != nil && namesType:
	case (err == nil) != (oracleErr == nil):
		t.Fatalf("%x: AppendJSON says %v, and dynamicpb %v", record, err, oracleErr)
	case err == nil:
		d := json.NewDecoder(bytes.NewReader(text))
		d.UseNumber()
		var got any
		if err := d.Decode(&got); err != nil || !matches(oracle, got) {
			t.Fatalf("%x: got %s, but dynamicpb has %v", record, text, oracle)
		}
		// Its own bytes have no repeats, merges or disorder, and must mean the same.
		tidy := must(proto.MarshalOptions{AllowPartial: true}.Marshal(oracle))
		if again := must(m.AppendJSON(nil, tidy)); !bytes.Equal(again, text) {
			t.Fatalf("%x: got %s, but by way of dynamicpb %s", record, text, again)
		}
	}
}
