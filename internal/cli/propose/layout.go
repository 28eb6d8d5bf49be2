package propose

import (
	"bytes"
	"fmt"

	"github.com/headcount/headcount/internal/format"
	"github.com/headcount/headcount/internal/format/schema"
)

// commonWidth returns the number of cells that most of the values have, if they are tab-separated, and else 0.
func commonWidth(values [][]byte) int {
	counts := map[int]int{}
	for _, value := range values {
		line, _, _ := bytes.Cut(value, []byte("\n"))
		cells := bytes.Split(bytes.TrimSuffix(line, []byte("\r")), []byte("\t"))
		if len(cells) > 1 && format.IsText(bytes.Join(cells, nil)) {
			counts[len(cells)]++
		}
	}
	for width, n := range counts {
		if 2*n > len(values) {
			return width
		}
	}
	return 0
}

// exampleOfWidth returns the example whose lines have so many cells, or the zero value.
func exampleOfWidth(width int) example {
	for _, x := range knownFormats {
		if x = x.load(); width > 0 && len(listOf(x.settings["format.columns"])) == width {
			return x
		}
	}
	return example{}
}

// explainUnreadable names the setting that would have records read. It passes over a little junk.
func (s *settings) explainUnreadable(opened []record) {
	values := unreadable(opened)
	if 10*len(values) <= len(opened) {
		return
	}
	const again = ", and run init again."
	some := percent(len(values), len(opened)) + " of the records"
	named := where(opened, func(r record) bool {
		_, isNamed := schema.NameOf(r.Value, schema.Header(r.Headers))
		return isNamed && len(r.objects) == 0
	})
	switch width := commonWidth(values); {
	case 2*len(named) > len(values):
		s.cannotTell("schema_registry.url", "https://HOST:8081",
			"what "+some+" hold, as they name a schema by its id. Give the Schema Registry's address"+again)
	case width > 0:
		s.cannotTell("format.type", schema.TSV,
			fmt.Sprintf("what the %d tab-separated cells of %s are. Name the columns%s", width, some, again))
		s.offer("format.columns", []string{"FIRST", "SECOND"}, "")
	case 2*len(values) > len(opened):
		s.cannotTell("format.type", schema.Avro,
			"the format of "+some+", which are no JSON objects. If it is avro or protobuf, give its schema"+again)
		s.offer("format.schema_file", "FILE", "")
	}
}
