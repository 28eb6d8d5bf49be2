// Package spelling holds the rules by which names in settings match names in events.
package spelling

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// Fold appends name in lower case, without hyphens, underscores or spaces.
func Fold(dst, name []byte) []byte {
	for len(name) > 0 {
		r, size := utf8.DecodeRune(name)
		if r != '-' && r != '_' && !unicode.IsSpace(r) {
			dst = utf8.AppendRune(dst, unicode.ToLower(r))
		}
		name = name[size:]
	}
	return dst
}

// A path may start in the Kafka record instead of its value.
const (
	KeyPath      = "kafka:key"
	TopicPath    = "kafka:topic"
	HeaderPrefix = "header:"
)

// InValue reports whether a path leads into the record's value.
func InValue(path string) bool {
	return !strings.HasPrefix(path, "kafka:") && !strings.HasPrefix(path, HeaderPrefix)
}

// Path splits a field path at its dots. A dot inside a name is written \.
func Path(path string) []string {
	steps := strings.Split(strings.ReplaceAll(path, `\.`, "\x00"), ".")
	for i, step := range steps {
		steps[i] = strings.ReplaceAll(step, "\x00", ".")
	}
	return steps
}

// QuotedInReason is a pattern for what a dead letter's reason quotes of its record. Replaced by its two groups,
// it leaves the words that reasons of one sort share. It has no backslash, so that it can stand in SQL.
const QuotedInReason = ` at byte [0-9]+|(no month|unknown codec) [0-9]+|(does not decompress): [^;]*`
