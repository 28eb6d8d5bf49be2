package propose

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/spf13/viper"
	"go.yaml.in/yaml/v3"
)

const lineWidth = 110

// sections is the order in which they are printed. Any other comes last.
var sections = []string{"kafka", "schema_registry", "clickhouse", "format", "events_at", "fields", "computed", "types", "metrics",
	"missing", "urls", "date_order", "ts_timezone", "dedupe", "ignore", "erase"}

// setting is one key of a proposal, such as fields.user.
type setting struct {
	key     string
	value   any
	comment string
	off     bool // it is commented out
	open    bool // the user must decide it
}

// settings are a proposal so far. The first word on a key stands, so what the user gave beats any guess.
type settings []setting

func (s *settings) add(added setting) {
	if !slices.ContainsFunc(*s, func(other setting) bool { return other.key == added.key }) {
		*s = append(*s, added)
	}
}

func (s *settings) guess(key string, value any, why string) {
	s.add(setting{key: key, value: value, comment: "GUESS: " + why})
}

func (s *settings) cannotTell(key string, value any, why string) {
	s.add(setting{key: key, value: value, comment: "CANNOT TELL: " + why, off: true, open: true})
}

// offer shows a setting that few need.
func (s *settings) offer(key string, value any, why string) {
	s.add(setting{key: key, value: value, comment: why, off: true})
}

// list returns the items of a key that is set.
func (s settings) list(key string) []string {
	i := slices.IndexFunc(s, func(other setting) bool { return other.key == key && !other.off })
	if i < 0 {
		return nil
	}
	return listOf(s[i].value)
}

// listOf also takes a flag's text with commas.
func listOf(value any) (items []string) {
	switch value := value.(type) {
	case []string:
		return value
	case []any:
		for _, item := range value {
			items = append(items, fmt.Sprint(item))
		}
	case string:
		for item := range strings.SplitSeq(value, ",") {
			items = append(items, strings.TrimSpace(item))
		}
	}
	return items
}

// parse returns the keys of a file of settings, such as fields.user, with their values.
func parse(text string) (map[string]any, error) {
	var nested map[string]any
	err := yaml.Unmarshal([]byte(text), &nested)
	return flatten(nested), err
}

func flatten(nested map[string]any) map[string]any {
	v, flat := viper.New(), map[string]any{}
	_ = v.MergeConfigMap(nested) // it never fails
	for _, key := range v.AllKeys() {
		flat[key] = v.Get(key)
	}
	return flat
}

// String is the settings as YAML. The library cannot comment out a key or wrap a list, so building its nodes would save nothing.
func (s settings) String() string {
	place := func(one setting) uint {
		section, _, _ := strings.Cut(one.key, ".")
		return uint(slices.Index(sections, section))
	}
	sorted := slices.Clone(s)
	slices.SortStableFunc(sorted, func(a, b setting) int { return cmp.Compare(place(a), place(b)) })
	var out strings.Builder
	sorted.write(&out, 0)
	return out.String()
}

// write takes settings whose keys agree in so many steps.
func (s settings) write(out *strings.Builder, depth int) {
	indent := strings.Repeat("  ", depth)
	step := func(one setting) string { return strings.Split(one.key, ".")[depth] }
	for len(s) > 0 {
		first := s[0]
		name := step(first)
		group := slices.DeleteFunc(slices.Clone(s), func(other setting) bool { return step(other) != name })
		s = slices.DeleteFunc(s, func(other setting) bool { return step(other) == name })
		if depth == 0 {
			out.WriteString("\n")
		}
		margin := indent
		if !slices.ContainsFunc(group, func(one setting) bool { return !one.off }) {
			margin += "# "
		}
		if strings.Count(first.key, ".") > depth {
			out.WriteString(margin + flow(name) + ":\n")
			group.write(out, depth+1)
			continue
		}
		out.WriteString(comment(indent, first.comment))
		out.WriteString(wrap(margin+flow(name)+": ", margin+"  ", pieces(first.value)))
	}
}

// pieces are a value's text, cut where a line may end.
func pieces(value any) []string {
	items := flowItems(value)
	if len(items) == 0 {
		return []string{flow(value)}
	}
	for i := range items[1:] {
		items[i] += ","
	}
	items[0] = "[" + items[0]
	items[len(items)-1] += "]"
	return items
}

// comment keeps any text inside a comment, whatever characters it has.
func comment(indent, text string) string {
	words := strings.FieldsFunc(strings.ToValidUTF8(text, "?"), func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) })
	if len(words) == 0 {
		return ""
	}
	return wrap(indent+"# ", indent+"# ", words)
}

func wrap(firstMargin, margin string, words []string) (lines string) {
	line := firstMargin + words[0]
	for _, word := range words[1:] {
		if len(line)+len(word) < lineWidth {
			line += " " + word
		} else {
			lines += line + "\n"
			line = margin + word
		}
	}
	return lines + line + "\n"
}

var plain = regexp.MustCompile(`^[\w$/]([\w$/.:-]*[\w$/])?$`)

// flow writes a value on one line, which the YAML library does not promise for every text.
func flow(value any) string {
	switch value := value.(type) {
	case nil:
		return "null"
	case string:
		var read any
		if plain.MatchString(value) && yaml.Unmarshal([]byte(value), &read) == nil && read == any(value) {
			return value
		}
		if readsBetterInSingleQuotes(value) {
			return "'" + value + "'"
		}
		return strconv.Quote(value) // all of Go's escapes are YAML's too
	case time.Time: // YAML took a bare date for one
		return value.Format(time.DateOnly)
	case []string, []any:
		return "[" + strings.Join(flowItems(value), ", ") + "]"
	case map[string]any:
		var pairs []string
		for _, key := range slices.Sorted(maps.Keys(value)) {
			pairs = append(pairs, flow(key)+": "+flow(value[key]))
		}
		return "{" + strings.Join(pairs, ", ") + "}"
	}
	return fmt.Sprint(value)
}

// readsBetterInSingleQuotes holds for an expression with text in it.
func readsBetterInSingleQuotes(text string) bool {
	needsEscape := func(r rune) bool { return r < ' ' || r > '~' || r == '\'' }
	return strings.Contains(text, `"`) && !strings.ContainsFunc(text, needsEscape)
}

// flowItems returns nil for what is no list.
func flowItems(value any) (items []string) {
	switch value := value.(type) {
	case []string:
		for _, item := range value {
			items = append(items, flow(item))
		}
	case []any:
		for _, item := range value {
			items = append(items, flow(item))
		}
	}
	return items
}
