package letterfile

import (
	"bytes"
	"encoding/json"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/headcount/headcount/internal/cli/producer"
	"github.com/headcount/headcount/internal/letters/resend"
)

func parsed(text []byte) (value any) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	if decoder.Decode(&value) != nil {
		return text
	}
	return value
}

// A letter that nobody corrects must come back as it was.
func FuzzRoundTrip(f *testing.F) {
	for _, payload := range []string{`{"n": 12345678901234567890123, "p":"<\u00e9>"}`, "{}", "[1]", "\xff", `{"_dead_letter":1}`, "a\nb"} {
		f.Add(payload, "\xfe key")
	}
	f.Fuzz(func(t *testing.T, payload, key string) {
		from := origin{Metrics: []string{"likes"}, Time: time.UnixMilli(5), Key: blob(key), Headers: []header{{blob(key), blob(payload)}},
			Letter: &resend.Letter{Source: 1 << 63, Partition: 2, Position: 3}}
		from.Original = &sealed{Letter: *from.Letter, Key: []byte(key), Value: []byte("x" + payload),
			Headers: []resend.Field{{Name: key, Content: []byte(payload)}}}
		text, err := line(from, payload)
		if err != nil || bytes.ContainsAny(text, "\r\n") {
			t.Fatalf("%q, %v", text, err)
		}
		r, err := Parse(text)
		if err != nil || !reflect.DeepEqual(parsed(r.Value), parsed([]byte(payload))) || string(r.Key) != key ||
			string(r.Headers[0].Value) != payload {
			t.Fatalf("%s came back as %+v, %v", text, r, err)
		}
		if mark, err := resend.Parse(r.Headers[1].Value); err != nil || mark.Letter != *from.Letter || mark.Time != 5 {
			t.Errorf("%+v, %v", mark, err)
		}
		if !reflect.DeepEqual(r.Original.Fields(), (*resend.Original)(from.Original).Fields()) {
			t.Errorf("its original came back as %+v", r.Original)
		}
		_, _ = resend.FindOriginal([]byte(payload)), new(sealed).UnmarshalText([]byte(payload))
		_, _ = Parse([]byte(payload)) // it must not panic on any line
	})
}

func TestALetterThatLostItsOriginIsRefused(t *testing.T) {
	const whole = `"metrics":["a"],"time":"2024-03-07T00:00:00Z","letter":"1/2/3"`
	for text, words := range map[string]string{
		`{"_dead_letter":{}}`: "must keep", `{"_dead_letter":{"letter":"x"}}`: "must stay",
		`{"_dead_letter":{` + whole + `},"a":}`:                  "no longer",
		`{"_dead_letter":{"text":"x",` + whole + `},"a":1}`:      "keep one",
		`{"_dead_letter":{"original":"AAAAAAAA",` + whole + `}}`: "original must stay",
	} {
		if _, err := Parse([]byte(text)); err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func TestACopyThatIsTooLargeOnlyNamesItsOriginal(t *testing.T) {
	for size, want := range map[int]bool{400_000: true, 600_000: false} {
		value := bytes.Repeat([]byte("x"), size)
		r := producer.Record{Value: value}
		whole := Carry(&r, &resend.Original{Letter: resend.Letter{Partition: 3}, Value: value})
		if whole != want || !r.Fits() || *r.Partition != 3 || r.Headers[0].Key != resend.OriginalHeader {
			t.Errorf("%d bytes: carried %t, in %d headers", size, whole, len(r.Headers))
		}
	}
}
