package protobuf

import (
	"bytes"
	"errors"
	"runtime"
	"strings"
	"testing"

	"github.com/headcount/headcount/internal/format"
)

func nest(times int, b []byte, wrap func([]byte) []byte) []byte {
	for range times {
		b = wrap(b)
	}
	return b
}

func child(b []byte) []byte { return sub(7, b) }

// Whatever is not refused must be shallow enough for the JSON scanner.
func TestDepth(t *testing.T) {
	m := schema("Rich")
	p := newPair(m, "page", strings.Repeat("child.", 200)+"page")
	for _, c := range []struct {
		innermost []byte
		levels    int
	}{
		{nil, 1}, {num(8, 1), 2}, {sub(9), 2}, {sub(10), 3}, {sub(29), 3}, {sub(17, sub(1, sub(2, sub(6)))), 3},
		{sub(18, str(1, "/google.protobuf.Struct")), 3},
	} {
		for extra, want := range []error{nil, format.ErrDepth} {
			record := nest(format.MaxDepth-c.levels+extra, c.innermost, child)
			text, err := m.AppendJSON(nil, record)
			if !errors.Is(err, want) {
				t.Errorf("%x: got %v, want %v", c.innermost, err, want)
			}
			p.agree(t, record, text, err)
		}
	}
}

func TestHostileRecords(t *testing.T) {
	const size = 1 << 20
	fill := func(b []byte) []byte { return bytes.Repeat(b, size/len(b)) }
	long := strings.Repeat("N", 200)
	wide := must(Compile(`syntax = "proto3"; enum E { `+long+` = 0; }
		message M { repeated E e = 1; repeated M m = 2; E `+long+` = 3; }`, nil, format.Latest)).top[0]
	merged := func(b []byte) []byte { return cat(sub(7), child(b)) }
	inAny := func(b []byte) []byte { return sub(18, str(1, "/shop.Rich"), sub(2, b)) }
	for name, c := range map[string]struct {
		m      *message
		record []byte
		want   error
	}{
		"long enum names":  {wide, sub(1, fill([]byte{0})), format.ErrJSONSize},
		"empty messages":   {wide, fill(sub(2)), format.ErrJSONSize},
		"open groups":      {schema("Rich"), fill([]byte{0x0b}), errGroups},
		"a huge length":    {schema("Rich"), []byte("\x12\xff\xff\xff\xff\xff\xff\xff\xff\x7f"), errShort},
		"one key":          {schema("Rich"), fill(sub(9)), nil},
		"merges":           {schema("Rich"), fill(sub(7)), nil},
		"deep merges":      {schema("Rich"), nest(98, sub(99, fill([]byte{0})), merged), nil},
		"deep Anys":        {schema("Rich"), nest(45, sub(99, fill([]byte{0})), inAny), nil},
		"too deep in Anys": {schema("Rich"), nest(200, nil, inAny), format.ErrDepth},
		"a long decimal":   {schema("Rich"), sub(20, sub(1, fill([]byte{1}))), nil},
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		text, err := c.m.AppendJSON(nil, c.record)
		runtime.ReadMemStats(&after)
		limit := 32*size + 6*len(text)
		if errors.Is(err, format.ErrJSONSize) {
			limit += 6 * format.MaxJSONBytes // Append allocates about five times what it ends with.
		}
		if used := int(after.TotalAlloc - before.TotalAlloc); !errors.Is(err, c.want) || used > limit {
			t.Errorf("%s: got %v after allocating %d bytes, want %v", name, err, used, c.want)
		}
		newPair(c.m, "page", "tags.a", "price").agree(t, c.record, text, err)
	}
}
