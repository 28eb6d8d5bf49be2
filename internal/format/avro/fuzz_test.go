package avro

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/google/uuid"
	"github.com/twmb/avro"

	"github.com/headcount/headcount/internal/format"
)

var fuzzPaths = [][]string{
	{"type", "TIME", "user", "page", "amount", "a", "A", "b", "c", "d", "e", "f", "g", "h", "i", "j", "k"},
	{"a", "id", "ID", "next.next.id"},
	{"next.id", "next.ID", "NEXT.next.Id", "id", "m.a", "m.A", "m.b.id", "list.a"},
	{"a.a", "A.a", "a.B", "b.a.id", "m.a.a", "m.a.ID", "m.A.next.id", "m.é.id"},
}

func FuzzAvro(f *testing.F) {
	var schemas []*schema
	for i, text := range richSchemas {
		schemas = append(schemas, compile(f, text))
		for _, record := range randomRecords(schemas[i], 100) {
			f.Add(uint8(i), record)
		}
	}
	f.Fuzz(func(t *testing.T, which uint8, record []byte) {
		s := schemas[int(which)%len(schemas)]
		for _, paths := range fuzzPaths {
			_ = checkPick(t, s, record, paths...)
		}
		event, err := s.AppendJSON(nil, record)
		// The library lets these pass.
		for _, strict := range []error{errBoolean, errBlock, errDecimal, errItems, format.ErrDepth} {
			if errors.Is(err, strict) {
				return
			}
		}
		var native any
		rest, refusal := library(t, s).Decode(s.datum(record), &native)
		// The library refuses an int that is padded to more than five bytes.
		if err == nil && refusal != nil && strings.Contains(refusal.Error(), "overflows 32 bits") {
			return
		}
		if (err == nil) != (refusal == nil && len(rest) == 0) {
			t.Fatalf("AppendJSON says %v, and the library says %v with %d bytes left", err, refusal, len(rest))
		}
		if err != nil {
			return
		}
		if !same(parseJSON(t, event), native) {
			t.Fatalf("got %s, and the library has %v", event, native)
		}
		// A decimal is read even if it has more digits than its schema allows, but it is not written.
		if _, err := s.Encode(event); err == nil || !strings.Contains(err.Error(), "digits before the point") {
			checkEncodesBack(t, s, event)
		}
	})
}

func library(t *testing.T, s *schema) *avro.Schema {
	t.Helper()
	parsed, err := s.writer()
	if err != nil {
		t.Fatal(err)
	}
	return parsed
}

func parseJSON(t *testing.T, event []byte) (v any) {
	t.Helper()
	d := json.NewDecoder(bytes.NewReader(event))
	d.UseNumber()
	if err := d.Decode(&v); err != nil {
		t.Fatalf("%s: %v", event, err)
	}
	return v
}

// same compares parsed JSON with what the library decoded.
func same(got, native any) bool {
	text := fmt.Sprint(got)
	switch want := native.(type) {
	case map[string]any:
		return sameObject(got, want)
	case []any:
		items, ok := got.([]any)
		return ok && slices.EqualFunc(items, want, same)
	case string:
		return got == string([]rune(want))
	case []byte:
		return got == string(want) || got == "0x"+hex.EncodeToString(want)
	case int32, int64:
		return got == json.Number(fmt.Sprint(want))
	case float32:
		return sameFloat(text, float64(want), 32)
	case float64:
		return sameFloat(text, want, 64)
	case *big.Rat:
		x, ok := new(big.Rat).SetString(text)
		return ok && x.Cmp(want) == 0
	case [16]byte:
		return got == uuid.UUID(want).String()
	case time.Duration:
		if want < 0 || want >= day {
			return got == json.Number(fmt.Sprint(want.Milliseconds()))
		}
		return got == time.Time{}.Add(want).Format("15:04:05.999")
	case time.Time:
		zoned := want.Truncate(time.Microsecond).Format(time.RFC3339Nano)
		return got == zoned || text+"Z" == zoned || text+"T00:00:00Z" == zoned
	}
	return got == native
}

func sameObject(got any, want map[string]any) bool {
	members, ok := got.(map[string]any)
	for key := range want {
		if !utf8.ValidString(key) {
			return ok // Such keys may merge, in an order that a Go map has lost.
		}
	}
	return ok && maps.EqualFunc(members, want, same)
}

func sameFloat(text string, want float64, bits int) bool {
	x, err := strconv.ParseFloat(text, bits)
	return err == nil && (x == want || math.IsNaN(x) && math.IsNaN(want))
}
