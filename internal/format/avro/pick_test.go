package avro

import (
	"errors"
	"strings"
	"testing"

	"github.com/headcount/headcount/internal/format"
	"github.com/headcount/headcount/internal/format/json"
)

func split(dotted []string) (paths []format.Path) {
	for _, path := range dotted {
		paths = append(paths, strings.Split(path, "."))
	}
	return paths
}

func newPicker(s *schema, dotted ...string) (format.Picker, []*format.Value) {
	values := make([]*format.Value, len(dotted))
	for i := range values {
		values[i] = &format.Value{}
	}
	return s.NewPicker(split(dotted), values), values
}

func reset(values []*format.Value) {
	for _, v := range values {
		*v = format.Value{}
	}
}

// checkPick holds the picker to what the JSON scanner finds in AppendJSON's output, and returns the picker's error.
func checkPick(t *testing.T, s *schema, record []byte, dotted ...string) error {
	t.Helper()
	p, got := newPicker(s, dotted...)
	_ = p.Pick(record) // What one call leaves behind must not change the next.
	reset(got)
	picked := p.Pick(record)
	if errors.Is(picked, format.ErrIndirect) {
		return picked
	}
	event, printed := s.AppendJSON(nil, record)
	if (picked == nil) != (printed == nil) {
		t.Fatalf("%x: Pick says %v, and AppendJSON says %v", record, picked, printed)
	}
	if picked != nil {
		return picked
	}
	var scanner json.Format
	want := scanner.Bind(split(dotted))
	if err := scanner.Read(event); err != nil {
		t.Fatalf("%s: %v", event, err)
	}
	for i, w := range want {
		g := *got[i]
		if g.Type == format.Moment {
			g = format.Value{Text: format.AppendTime(nil, g.Micros()), Type: format.String}
		}
		if w.Type == format.Raw {
			scanner.Finish(w)
		}
		if g.Type != w.Type || w.Type != format.Absent && string(g.Text) != string(w.Text) {
			t.Fatalf("%s in %s: got %q of type %d, want %q of type %d", dotted[i], event, g.Text, g.Type, w.Text, w.Type)
		}
	}
	return nil
}

func TestPick(t *testing.T) {
	const twins = `{"type":"record","name":"T","fields":[{"name":"id","type":"int"},{"name":"Id","type":"int"},{"name":"ID","type":"int"}]}`
	for name, c := range map[string]struct {
		schema string
		record []byte
		paths  string
		want   error
	}{
		"fields in every case":  {twins, wire(1, 2, 3), "id Id iD id", nil},
		"the exact key wins":    {tags, wire(3, "A", 1, "x", "a", 1, "y", "A", 1, "z", 0), "a A", nil},
		"the last key wins":     {tags, wire(2, "a", 1, "x", "a", 0, 0), "a A", nil},
		"a later map replaces":  {`{"type":"map","values":` + tags + `}`, wire(2, "a", 1, "b", 1, "x", 0, "a", 0, 0), "a.b", nil},
		"a sized block":         {tags, wire(-1, 5, "a", 1, "x", 0), "a", nil},
		"a key that is no text": {tags, wire(1, "\xff", 1, "x", 0), "\ufffd", nil},
		"through an array":      {recordOf(longs), wire(1, 5, 0), "v.0", nil},
		"through plain text":    {recordOf(`"string"`), wire("a {"), "v v.a", nil},
		"to a null record":      {recordOf(`["null","R"]`), wire(0), "v", nil},
		"to a record":           {recordOf(`["null","R"]`), wire(1, 0), "v", format.ErrIndirect},
		"to an array":           {recordOf(longs), wire(0), "v", format.ErrIndirect},
		"to a map":              {recordOf(tags), wire(0), "v", format.ErrIndirect},
		"into JSON":             {recordOf(`"string"`), wire("\n {}"), "v.a", format.ErrIndirect},
		"into JSON in bytes":    {recordOf(`"bytes"`), wire("{}"), "v.a", format.ErrIndirect},
		"an array":              {longs, wire(0), "v", format.ErrIndirect},
		"case outside ASCII":    {tags, wire(1, "Ā", 1, "x", 0), "ā", format.ErrIndirect},
	} {
		t.Run(name, func(t *testing.T) {
			if err := checkPick(t, compile(t, c.schema), c.record, strings.Fields(c.paths)...); !errors.Is(err, c.want) {
				t.Errorf("got %v, want %v", err, c.want)
			}
		})
	}
}

const flatSchema = `{"type":"record","name":"Event","fields":[
	{"name":"type","type":` + enum + `},
	{"name":"time","type":{"type":"long","logicalType":"timestamp-millis"}},
	{"name":"user","type":["null","long"]},
	{"name":"page","type":"string"},
	{"name":"country","type":["null","string"]},
	{"name":"device","type":["null","string"]},
	{"name":"amount","type":["null","double"]}]}`

var (
	flatRecord = wire(0, 1709805600123, 1, 48151623, "/products/1234", 0, 0, 0)
	flatPaths  = []string{"type", "time", "user", "page"}
)

func TestPickDoesNotAllocate(t *testing.T) {
	p, values := newPicker(compile(t, flatSchema), flatPaths...)
	if allocations := testing.AllocsPerRun(100, func() { _ = p.Pick(flatRecord) }); allocations > 0 {
		t.Errorf("got %v allocations", allocations)
	}
	if when := values[1]; when.Type != format.Moment || when.Micros() != 1709805600123000 {
		t.Errorf("the time is %v", when)
	}
}

func BenchmarkFlat(b *testing.B) {
	s := compile(b, flatSchema)
	p, values := newPicker(s, flatPaths...)
	var scanner json.Format
	scanner.Bind(split(flatPaths))
	printed, _ := s.AppendJSON(nil, flatRecord)
	run := func(name string, read func([]byte) error, record []byte) {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if err := read(record); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
	run("Avro", func(record []byte) error {
		reset(values) // The scanner's time includes this too.
		return p.Pick(record)
	}, flatRecord)
	run("JSON", scanner.Read, printed)
	run("JSONWithoutNulls", scanner.Read, []byte(`{"type":"view","time":1709805600123,"user":48151623,"page":"/products/1234"}`))
}
