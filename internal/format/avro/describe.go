package avro

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

var descriptions = [...]string{
	kindNull: "null", kindBoolean: "true or false", kindInt: "a whole number of 32 bits", kindLong: "a whole number of 64 bits",
	kindFloat: "a number that a float holds without rounding", kindDouble: "a number that a double holds without rounding",
	kindString: "a string", kindBytes: "a string", kindArray: "an array", kindMap: "an object", kindRecord: "an object",
}

// describe says what fits a type, to follow "must be".
func (n *node) describe() string {
	switch {
	case n.meaning == asDecimal:
		return fmt.Sprintf("a number with at most %d digits before the point and %d after", n.precision-n.scale, n.scale)
	case n.meaning >= asTimestamp:
		example := time.Date(2024, 3, 7, 10, 0, 0, 0, time.UTC).Format(layouts[n.meaning])
		return fmt.Sprintf("like %s and no finer than a %s, or its whole number", example, n.logicalName)
	case n.kind == kindFixed && n.meaning == asUUID:
		return "a UUID"
	case n.kind == kindFixed:
		return fmt.Sprintf("%d bytes, as text or as 0x and hex", n.size)
	case n.kind == kindEnum:
		return "one of " + string(bytes.Join(n.symbols, []byte(", ")))
	case n.kind == kindUnion:
		var choices []string
		for _, branch := range n.branches {
			choices = append(choices, branch.describe())
		}
		return cmp.Or(strings.Join(slices.Compact(choices), ", or "), "in an empty union, which nothing is")
	}
	return descriptions[n.kind]
}
