package json

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/headcount/headcount/internal/format"
)

// reading is all that a Format makes of a record, with vectors or without. The record is followed by bytes that must not count.
func reading(f *Format, values []*format.Value, record, beyond []byte, vectors bool) string {
	had := hasVectors
	defer func() { hasVectors = had }()
	hasVectors = had && vectors
	record = slices.Concat(record, beyond, bytes.Repeat([]byte(`1}"`), stepBytes))[:len(record)]
	if err := f.Read(record); err != nil {
		return err.Error()
	}
	var all []string
	for _, v := range values {
		all = append(all, fmt.Sprintf("%d %q", v.Type, v.Text))
	}
	return strings.Join(all, " ")
}

// rivals are two Formats that learn from the same records.
type rivals struct {
	formats [2]Format
	values  [2][]*format.Value
}

func newRivals() *rivals {
	r := new(rivals)
	for i := range r.formats {
		r.values[i] = r.formats[i].Bind(oraclePaths)
	}
	return r
}

// agree also holds them against a Format that has learnt nothing, down to the place of a fault.
func (r *rivals) agree(t *testing.T, record, beyond []byte) {
	t.Helper()
	var fresh Format
	want := reading(&fresh, fresh.Bind(oraclePaths), record, nil, false)
	for i, vectors := range []bool{false, true} {
		if got := reading(&r.formats[i], r.values[i], record, beyond, vectors); got != want {
			t.Fatalf("%q before %q, vectors %t:\n got %s\nwant %s", record, beyond, vectors, got, want)
		}
	}
}

func TestVectorsReadAsThePortableRunDoes(t *testing.T) {
	random, r := rand.New(rand.NewPCG(5, 6)), newRivals()
	for range 1500 {
		record := randomObject(random, 3)
		for range 2 {
			r.agree(t, []byte(record), nil)
		}
		for range 6 {
			r.agree(t, []byte(damage(random, record)), nil)
		}
		cut := random.IntN(len(record))
		r.agree(t, []byte(record[:cut]), []byte(record[cut:]))
	}
}

func TestTellingBytesAtEveryPlaceOfAMember(t *testing.T) {
	long := `"` + strings.Repeat("n", 40) + `"`
	for _, value := range []string{`"` + strings.Repeat("x", 34) + `"`, `"é\n\u00e9"`, "-10.25", "0", strings.Repeat("7", 33), "true"} {
		record := []byte(`{` + long + `:1,"user_id":` + value + `}`) // a name with a rival in letter case would get no step
		for at := range record {
			r := newRivals()
			r.agree(t, record, nil)
			for _, c := range []byte("\x00\x1f !\"+,-./019:@AEFG\\]`abefgnu}\x7f\x80\xff") {
				changed := slices.Clone(record)
				changed[at] = c
				r.agree(t, changed, nil)
			}
		}
	}
}

func TestNamesThatNeverRepeatTakeBoundedMemory(t *testing.T) {
	var f Format
	values := f.Bind(split("a o.a"))
	for i := range 3 * mostSteps {
		record := fmt.Sprintf(`{"k%d":{"k%d":{"k%d":1}},"o":{"k%[3]d":2,"a":%[3]d},"a":7}`, i%200, i%199, i)
		if err := f.Read([]byte(record)); err != nil || showAll(&f.scanner, values) != fmt.Sprint("7 ", i) || f.learnt.count > mostSteps {
			t.Fatalf("%s: got %s and %v, with %d steps", record, showAll(&f.scanner, values), err, f.learnt.count)
		}
	}
}

func TestMoreValuesThanARunHolds(t *testing.T) {
	r := newRivals()
	inner := strings.Repeat(`\"a\":1,`, 70) + `\"a\":2`
	for range 2 {
		r.agree(t, []byte(`{`+strings.Repeat(`"b":1,`, 63)+`"s":"{`+inner+`}","b":3}`), nil)
	}
}

// FuzzVectors takes two records, as a run only takes the steps that were learnt before.
func FuzzVectors(f *testing.F) {
	r := rand.New(rand.NewPCG(7, 8))
	for range 20 {
		record := randomObject(r, 2)
		f.Add([]byte(record), []byte(damage(r, record)))
	}
	f.Fuzz(func(t *testing.T, first, second []byte) {
		r := newRivals()
		r.agree(t, first, second)
		r.agree(t, first, nil)
		r.agree(t, second, first)
	})
}
