package redismove

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/headcount/headcount/internal/calendar"
)

// step is one byte of a pattern, or a placeholder. These tests read patterns by hand, with no regular expression.
type step struct{ literal, field, separator string }

var plainFields = map[string]string{"site": "site", "key": "key", "page": "key", "place": "key",
	"member": "member", "user": "member", "day": "day", "date": "day", "month": "month"}

func plainSteps(text string) (steps []step, valid bool) {
	for text != "" {
		inside, rest, closed := strings.Cut(text[1:], "}")
		word, separator, _ := strings.Cut(inside, ":")
		isPlaceholder := text[0] == '{' && closed && word != "" && strings.Trim(word, "abcdefghijklmnopqrstuvwxyz") == "" &&
			!strings.Contains(separator, "{")
		switch field := plainFields[word]; {
		case strings.HasPrefix(text, `\{`):
			steps, text = append(steps, step{literal: "{"}), text[2:]
		case !isPlaceholder:
			steps, text = append(steps, step{literal: text[:1]}), text[1:]
		case field == "" || slices.ContainsFunc(steps, func(s step) bool { return s.field == field }):
			return nil, false
		case (field == "day" || field == "month") && !slices.Contains([]string{"", "-", "/", "."}, separator):
			return nil, false
		default:
			steps, text = append(steps, step{field: field, separator: separator}), rest
		}
	}
	return steps, len(steps) > 0
}

// shapes gives the forms of a date, where 0 is any digit and - is any separator.
var shapes = map[string][]string{"day": {"0000-00-00", "0000-0000", "000000-00", "00000000"}, "month": {"0000-00", "000000"}}

func shapeOf(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r >= '0' && r <= '9':
			return '0'
		case strings.ContainsRune("-/.", r):
			return '-'
		}
		return 'x'
	}, text)
}

// plainMatch tries every split: the shortest site first, and the longest of anything else.
func plainMatch(steps []step, key string) (values map[string]string, fits bool) {
	if len(steps) == 0 {
		return map[string]string{}, key == ""
	}
	s := steps[0]
	for i := range len(key) + 1 {
		n := len(key) - i
		if s.field == "site" {
			n = i
		}
		value := key[:n]
		switch {
		case s.field == "" && value != s.literal:
		case s.field != "" && !utf8.ValidString(value):
		case (s.field == "key" || s.field == "member") && value == "":
		case shapes[s.field] != nil && !slices.Contains(shapes[s.field], shapeOf(value)):
		default:
			if values, fits := plainMatch(steps[1:], key[n:]); fits {
				values[s.field] = value
				return values, true
			}
		}
	}
	return nil, false
}

// plainGlob is Redis's MATCH, for patterns that use only * and escapes.
func plainGlob(glob, key string) bool {
	switch {
	case glob == "":
		return key == ""
	case glob[0] == '*':
		return plainGlob(glob[1:], key) || key != "" && plainGlob(glob, key[1:])
	case glob[0] == '?' || glob[0] == '[':
		return false
	case glob[0] == '\\':
		glob = glob[1:]
	}
	return key != "" && glob != "" && key[0] == glob[0] && plainGlob(glob[1:], key[1:])
}

// plainName also gives the name as an export would write it.
func plainName(steps []step, values map[string]string) (n name, written string, valid bool) {
	if values == nil {
		return n, "", false
	}
	n = name{site: values["site"], key: values["key"], member: values["member"]}
	for _, s := range steps {
		if shapes[s.field] == nil {
			written += s.literal + values[s.field]
			continue
		}
		digits := strings.NewReplacer("-", "", "/", "", ".", "").Replace(values[s.field])
		date, err := time.Parse("20060102", (digits + "01")[:8])
		halfSeparated := s.field == "day" && len(values[s.field]) == 9
		if err != nil || halfSeparated || date.Before(calendar.Day(0).Time()) || date.After(calendar.Last.Time()) {
			return n, "", false
		}
		n.day = calendar.Of(date)
		written += digits[:4] + s.separator + digits[4:6]
		if s.field == "day" {
			written += s.separator + digits[6:]
		}
	}
	return n, written, true
}

func FuzzPattern(f *testing.F) {
	f.Add("{site}:{key}:{day:-}", "s:a:b:2023-09-21")
	f.Add("sign:{user}:{month}", "sign:é:2023/09")
	f.Add(`\{tag}[*]?{page}`, "{tag}[*]?a")
	f.Add(`\{page}{day}`, "{page}20230921")
	f.Add(`\{A}:{date:.}`, "{A}:20230921")
	f.Add("{key}{day}", "a20230931")
	f.Fuzz(func(t *testing.T, text, key string) {
		if len(key) > 40 || !utf8.ValidString(text) || !utf8.ValidString(key) {
			t.Skip("too slow by hand, or not text")
		}
		steps, valid := plainSteps(text)
		p, err := parsePattern(text)
		if valid != (err == nil) {
			t.Fatalf("%q: %v, but valid is %t", text, err, valid)
		}
		if !valid || p.has("day") && p.has("month") { // a job refuses that
			return
		}
		values, _ := plainMatch(steps, key)
		maps.DeleteFunc(values, func(field, _ string) bool { return field == "" })
		want, written, fits := plainName(steps, values)
		got, err := p.read(key, name{})
		if fits != (err == nil) {
			t.Fatalf("%q in %q: %v, but by hand it has %q", text, key, err, values)
		}
		if err == nil && (got != want || p.write(got) != written || !plainGlob(p.glob, key)) {
			t.Errorf("%q in %q: got %+v, written %q, with the glob %q; want %+v, written %q", text, key, got, p.write(got), p.glob, want,
				written)
		}
	})
}
