package config

import (
	"math"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

const textTag = "!!str"

// proofreader goes through a file before viper does, which would lose how a value was written, and keep one of two equal keys.
// Its messages never quote a value, as that may be a secret.
type proofreader struct {
	problems
	blanks []blank
	seen   map[string]bool // keys
}

func isNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.ShortTag() == "!!null" }

func (r *proofreader) readSection(section *yaml.Node, prefix string) {
	for i := 0; i < len(section.Content); i += 2 {
		name, value := section.Content[i], section.Content[i+1]
		key := prefix + strings.ToLower(name.Value)
		switch {
		case name.ShortTag() == "!!merge":
		case isNull(value), value.Kind == yaml.MappingNode && len(value.Content) == 0:
			isBare := section.Style&yaml.FlowStyle != 0 && name.Style == 0
			r.blanks = append(r.blanks, blank{key: key, line: name.Line, mayBeCutOff: isBare})
		default:
			r.unless(!r.seen[key], "%s: it is there twice", key)
			r.seen[key] = true
			r.readValue(value, key)
		}
	}
}

func (r *proofreader) readValue(value *yaml.Node, key string) {
	switch value.Kind {
	case yaml.MappingNode:
		r.readSection(value, key+".")
	case yaml.SequenceNode:
		r.readList(value, key)
	case yaml.ScalarNode:
		r.readScalar(value, key)
	default: // an alias, whose value has been read at its anchor
	}
}

// mayListNothing matches the lists in which "" is a value: a placeholder, a column with no name, and the key of a total.
var mayListNothing = regexp.MustCompile(`^(missing|format\.columns|audit\.pages|metrics\..*\.audit_keys)$`)

func (r *proofreader) readList(list *yaml.Node, key string) {
	for i, item := range list.Content {
		switch {
		case key == "missing" && isNull(item) && item.Value != "": // the word null
		case isNull(item), item.Kind == yaml.ScalarNode && item.Value == "" && !mayListNothing.MatchString(key):
			r.unless(false, "%s: entry %d is empty", key, i+1)
		case item.Kind == yaml.SequenceNode:
			r.unless(false, `%s: entry %d is a list itself; if it is a hyphen, write "-"`, key, i+1)
		case item.Kind == yaml.MappingNode:
			r.unless(!eventValues.MatchString(key), "%s: entry %d has a colon or braces; put it in quotes", key, i+1)
			r.readSection(item, key+"."+strconv.Itoa(i+1)+".")
		default:
			r.readValue(item, key)
		}
	}
}

var (
	// eventValues matches the keys whose values are compared with those of events, as text.
	eventValues = regexp.MustCompile(`^(missing|ignore\..*\.(equals|contains|prefix|suffix|except))$`)
	// spacesMatter matches the keys whose values are names or text in records, which may well start with a space.
	spacesMatter = regexp.MustCompile(`^(missing|ignore|fields|dedupe\.id|events_at|metrics|format\.columns|erase|urls)\b`)
	secretKey    = regexp.MustCompile(`(\.password|_secret|\.token)$`)
	curlyQuoted  = regexp.MustCompile(`^[“”„‘’].*[“”‘’]$`)
	zeroPadded   = regexp.MustCompile(`^[+-]?0\d+$`)
)

func (r *proofreader) readScalar(value *yaml.Node, key string) {
	isQuoted := value.Style != 0
	switch tag := value.ShortTag(); {
	case secretKey.MatchString(key):
	case tag == textTag:
		if !isQuoted || !spacesMatter.MatchString(key) {
			value.Value = strings.TrimSpace(value.Value) // YAML leaves the no-break spaces of text from a web page
		}
		r.unless(isQuoted || !curlyQuoted.MatchString(value.Value), "%s: it is in curly quotes; write straight ones", key)
	case eventValues.MatchString(key) && tag != "!!bool":
		r.keepSpelling(value, key)
	case zeroPadded.MatchString(value.Value): // YAML would take 010 for 8
		value.Tag = textTag
	}
}

// keepSpelling has 007, 10.10 and 2024-03-07 compared as they are written, and not as the number or the time that YAML makes of them.
func (r *proofreader) keepSpelling(value *yaml.Node, key string) {
	const exactFloats = 1 << 53
	isWholeValue := key == "missing" || strings.HasSuffix(key, ".equals")
	switch {
	case strings.Contains(value.Value, "e+") || strings.Contains(value.Value, "e-"): // as programs print a float
		n, _ := strconv.ParseFloat(value.Value, 64)
		r.unless(math.Abs(n) < exactFloats, "%s: a number is so large that it may have lost digits; put it in quotes", key)
	case isWholeValue && strings.HasSuffix(value.Value, ".0"): // an event's 7.0 is read as 7 too
	default:
		value.Tag = textTag
	}
}
