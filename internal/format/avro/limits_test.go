package avro

import (
	"errors"
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/headcount/headcount/internal/format"
)

func allocated(run func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	run()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

// fanOut returns a schema whose record takes no bytes, and holds two to the power of levels empty records.
func fanOut(levels int) string {
	text := `{"type":"record","name":"L0","fields":[]}`
	for i := range levels {
		text = fmt.Sprintf(`{"type":"record","name":"L%d","fields":[{"name":"a","type":%s},{"name":"b","type":"L%d"}]}`, i+1, text, i)
	}
	return text
}

func TestLimits(t *testing.T) {
	const nulls = `{"type":"array","items":"null"}`
	longName := strings.Repeat("n", 1e4)
	longNames := `{"type":"array","items":{"type":"record","name":"N","fields":[{"type":"null","name":"` + longName + `"}]}}`
	nested := func(depth int) []byte { return wire(raw(strings.Repeat("\x02", depth-1)), 0) }
	for name, c := range map[string]struct {
		schema          string
		record          []byte
		printed, picked error
		mebibytes       uint64 // counts every copy that growing the JSON makes
	}{
		"the most items":    {recordOf(nulls), wire(maxItems-1, 0), nil, format.ErrIndirect, 40},
		"one more":          {recordOf(nulls), wire(maxItems, 0), errItems, errItems, 1},
		"endless nulls":     {recordOf(nulls), wire(1<<62, 0), errItems, errItems, 1},
		"blocks add up":     {recordOf(nulls), wire(1000, maxItems-1000, 0), errItems, errItems, 1},
		"records fan out":   {fanOut(60), nil, errItems, errItems, 60},
		"defaults fan out":  {strings.ReplaceAll(fanOut(60), `{"name":`, `{"default":{},"name":`), nil, errItems, errItems, 60},
		"long names":        {recordOf(longNames), wire(100_000, 0), format.ErrJSONSize, format.ErrIndirect, 250},
		"the deepest":       {recordOf(`["null","R"]`), nested(format.MaxDepth), nil, nil, 1},
		"deeper":            {recordOf(`["null","R"]`), nested(format.MaxDepth + 1), format.ErrDepth, format.ErrDepth, 1},
		"endless recursion": {recordOf(`"R"`), nil, format.ErrDepth, format.ErrDepth, 1},
	} {
		t.Run(name, func(t *testing.T) {
			s := compile(t, c.schema)
			p, _ := newPicker(s, "v.v.v.x", "a.b.a.x")
			var err error
			if n := allocated(func() { _, err = s.AppendJSON(nil, c.record) }); !errors.Is(err, c.printed) || n > c.mebibytes<<20 {
				t.Errorf("AppendJSON: got %v after allocating %d bytes, want %v", err, n, c.printed)
			}
			if n := allocated(func() { err = p.Pick(c.record) }); !errors.Is(err, c.picked) || n > 64<<10 {
				t.Errorf("Pick: got %v after allocating %d bytes, want %v", err, n, c.picked)
			}
		})
	}
}

func TestScaleIsBounded(t *testing.T) {
	_, err := Compile(recordOf(`{"type":"bytes","logicalType":"decimal","precision":5000,"scale":5000}`), nil, format.Latest)
	if err == nil || !strings.Contains(err.Error(), "scale") {
		t.Errorf("got %v", err)
	}
}

func TestEncodeTriesNestedUnionsOnce(t *testing.T) {
	s := compile(t, recordOf(`["R",{"type":"record","name":"S","fields":[{"name":"v","type":["R","S"]}]}]`))
	event := strings.Repeat(`{"v":`, 90) + "1" + strings.Repeat("}", 90)
	if _, err := s.Encode([]byte(event)); err == nil {
		t.Error("a misfit was encoded")
	}
}
