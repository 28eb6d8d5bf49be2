package avro

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/twmb/avro"

	"github.com/headcount/headcount/internal/format"
)

// kind is how a value is laid out in a record.
type kind uint8

// The kinds from kindArray on hold other values.
const (
	kindNull kind = iota
	kindBoolean
	kindInt
	kindLong
	kindFloat
	kindDouble
	kindString
	kindBytes
	kindFixed
	kindEnum
	kindArray
	kindMap
	kindRecord
	kindUnion
)

var kinds = map[string]kind{
	"null": kindNull, "boolean": kindBoolean, "int": kindInt, "long": kindLong, "float": kindFloat, "double": kindDouble,
	"string": kindString, "bytes": kindBytes, "fixed": kindFixed, "enum": kindEnum, "array": kindArray, "map": kindMap,
	"record": kindRecord, "error": kindRecord, "union": kindUnion,
}

// logical is what a number or some bytes stand for.
type logical struct {
	meaning meaning
	unit    time.Duration // of a time
}

type meaning uint8

// The meanings from asTimestamp on are times.
const (
	asItself meaning = iota
	asDecimal
	asUUID
	asBase64
	asTimestamp
	asLocalTimestamp
	asDate
	asTimeOfDay
)

const day = 24 * time.Hour

var logicalTypes = map[string]logical{
	"decimal":                {meaning: asDecimal},
	"uuid":                   {meaning: asUUID},
	"date":                   {asDate, day},
	"time-millis":            {asTimeOfDay, time.Millisecond},
	"time-micros":            {asTimeOfDay, time.Microsecond},
	"timestamp-millis":       {asTimestamp, time.Millisecond},
	"timestamp-micros":       {asTimestamp, time.Microsecond},
	"timestamp-nanos":        {asTimestamp, time.Nanosecond},
	"local-timestamp-millis": {asLocalTimestamp, time.Millisecond},
	"local-timestamp-micros": {asLocalTimestamp, time.Microsecond},
	"local-timestamp-nanos":  {asLocalTimestamp, time.Nanosecond},
}

// connectTypes has the logical types that Kafka Connect marks with "connect.name", by the kind that they are valid on.
// Debezium's timestamps are those of columns with no zone: a wall-clock time, counted as if it were in UTC.
var connectTypes = map[kind]map[string]string{
	kindInt: {"io.debezium.time.Date": "date", "org.apache.kafka.connect.data.Date": "date"},
	kindLong: {
		"io.debezium.time.Timestamp":              "local-timestamp-millis",
		"io.debezium.time.MicroTimestamp":         "local-timestamp-micros",
		"io.debezium.time.NanoTimestamp":          "local-timestamp-nanos",
		"org.apache.kafka.connect.data.Timestamp": "timestamp-millis",
	},
}

// node is a type. A named type has one node however often it is used, so nodes may form cycles.
type node struct {
	kind kind
	logical
	branches         []*node
	fields           []field
	symbols          [][]byte
	item             *node // of an array or a map
	size             int   // of a fixed
	precision, scale int
	name             string // as a union's wrapper has it in Avro's JSON
	logicalName      string
}

type field struct {
	*node
	key        string
	hasDefault bool
	tags       []string
}

// builder turns the library's tree, in which a later use of a type is only its name, into nodes.
type builder struct {
	edition     format.Edition
	named       map[string]*node
	longestName int
	err         error
}

func (b *builder) build(from *avro.SchemaNode, namespace string) *node {
	k, isDefinition := kinds[from.Type]
	isNamed := k == kindRecord || k == kindEnum || k == kindFixed
	if !isDefinition || isNamed && from.Name == "" || k == kindUnion && from.Branches == nil {
		return b.find(from.Type, namespace)
	}
	n := &node{kind: k, name: from.Type, size: from.Size, precision: from.Precision, scale: from.Scale}
	b.setLogical(n, from)
	if isNamed {
		n.name, namespace = fullName(from)
		b.named[n.name] = n
	}
	switch k {
	case kindArray:
		n.item = b.build(from.Items, namespace)
	case kindMap:
		n.item = b.build(from.Values, namespace)
	case kindUnion:
		for i := range from.Branches {
			n.branches = append(n.branches, b.build(&from.Branches[i], namespace))
		}
	case kindRecord:
		for _, f := range from.Fields {
			_, hasDefault := f.Props[defaultMark]
			tags := format.TagsIn(f.Props)
			n.fields = append(n.fields, field{node: b.build(&f.Type, namespace), key: f.Name, hasDefault: hasDefault, tags: tags})
			b.longestName = max(b.longestName, len(f.Name))
		}
		b.markUnscaled(n)
	case kindEnum:
		for _, symbol := range from.Symbols {
			n.symbols = append(n.symbols, []byte(symbol))
			b.longestName = max(b.longestName, len(symbol))
		}
	}
	return n
}

// markUnscaled has the bytes of Debezium's decimal that carries its scale spelled as they are in its JSON, for the function decimal.
func (b *builder) markUnscaled(record *node) {
	if record.name != "io.debezium.data.VariableScaleDecimal" || b.edition == format.Former {
		return
	}
	for _, f := range record.fields {
		if f.node != nil && f.kind == kindBytes {
			f.meaning = asBase64
		}
	}
}

func (b *builder) find(name, namespace string) *node {
	n := b.named[name]
	if !strings.Contains(name, ".") {
		n = cmp.Or(b.named[namespace+"."+name], n)
	}
	if n == nil {
		b.err = fmt.Errorf("the type %q is used before it is defined", name)
	}
	return n
}

func (b *builder) setLogical(n *node, from *avro.SchemaNode) {
	mark, _ := from.Props["connect.name"].(string)
	n.logicalName = connectTypes[n.kind][mark]
	if b.edition == format.Former { // which took them all for instants
		n.logicalName = strings.TrimPrefix(n.logicalName, "local-")
	}
	if from.OkLogicalType() {
		n.logicalName = from.LogicalType
	}
	n.logical = logicalTypes[n.logicalName]
	if n.meaning == asDecimal && (n.scale < 0 || n.scale > maxScale) {
		b.err = fmt.Errorf("a decimal's scale must be from 0 to %d", maxScale)
	}
}

func fullName(from *avro.SchemaNode) (name, namespace string) {
	if dot := strings.LastIndexByte(from.Name, '.'); dot >= 0 {
		return from.Name, from.Name[:dot]
	}
	if from.Namespace == "" {
		return from.Name, ""
	}
	return from.Namespace + "." + from.Name, from.Namespace
}
