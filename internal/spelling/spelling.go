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

// Groupings lists the ways to read a path if any of its dots may be within a name, the most nested first.
// So a.b.c is also a.b\.c, a\.b.c and a\.b\.c. A long path has too many, and gives only those whose last name has the dots.
func Groupings(path string) []string {
	const mostSteps = 6
	steps := Path(path)
	for i, step := range steps {
		steps[i] = strings.ReplaceAll(step, ".", `\.`)
	}
	all := []string{steps[0]}
	for _, step := range steps[1:] {
		var longer []string
		for n, start := range all {
			if n == 0 || len(steps) <= mostSteps {
				longer = append(longer, start+"."+step)
			}
			longer = append(longer, start+`\.`+step)
		}
		all = longer
	}
	return all
}

// QuotedInReason is a pattern for what a dead letter's reason quotes of its record. Replaced by its two groups,
// it leaves the words that reasons of one sort share. It has no backslash, so that it can stand in SQL.
const QuotedInReason = ` at byte [0-9]+|(no month|unknown codec) [0-9]+|(does not decompress): [^;]*|: it starts with [0-9a-f ]+`
