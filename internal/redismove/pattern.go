package redismove

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/headcount/headcount/aggregators"
	"github.com/headcount/headcount/internal/calendar"
)

// name is what a Redis key's name says.
type name struct {
	site, key, member string
	day               calendar.Day // of a month, its first
}

// pattern is names with placeholders, such as {key}:{day}.
type pattern struct {
	text    string
	layout  string // of the day or month, in a name that is written
	glob    string
	matcher *regexp.Regexp
}

var (
	placeholder = regexp.MustCompile(`\\?\{([a-z]+)(:[^{}]*)?\}`)
	globSpecial = regexp.MustCompile(`[][*?\\]`)
	aliases     = strings.NewReplacer("{page}", "{key}", "{place}", "{key}", "{user}", "{member}", "{date}", "{day}")
	matchers    = map[string]string{"site": `.*?`, "key": `.+`, "member": `.+`, "day": `\d{4}[-/.]?\d\d[-/.]?\d\d`, "month": `\d{4}[-/.]?\d\d`}
)

func parsePattern(text string) (*pattern, error) {
	p := &pattern{text: aliases.Replace(text)}
	expression, seen, at := "(?s)^", map[string]bool{}, 0
	literal := func(s string) {
		s = strings.ReplaceAll(s, `\{`, "{")
		expression, p.glob = expression+regexp.QuoteMeta(s), p.glob+globSpecial.ReplaceAllString(s, `\$0`)
	}
	for _, found := range placeholder.FindAllStringSubmatchIndex(p.text, -1) {
		field := p.text[found[2]:found[3]]
		if p.text[found[0]] == '\\' {
			continue
		}
		if matchers[field] == "" {
			return nil, fmt.Errorf(`{%s} is not one of {site}, {key}, {day}, {member} and {month}; write a hash tag as \{%[1]s}`, field)
		}
		if seen[field] {
			return nil, fmt.Errorf("the pattern has {%s} twice", field)
		}
		if field == "day" || field == "month" {
			parts := map[string][]string{"day": {"2006", "01", "02"}, "month": {"2006", "01"}}[field]
			separator := strings.TrimPrefix(p.text[found[3]:found[1]-1], ":")
			if p.layout = strings.Join(parts, separator); len(separator) > 1 || strings.Trim(separator, "-/.") != "" {
				return nil, fmt.Errorf("write {%s} for 20230921, or {%[1]s:-} for 2023-09-21", field)
			}
		}
		literal(p.text[at:found[0]])
		expression, p.glob, seen[field], at = expression+"(?P<"+field+">"+matchers[field]+")", p.glob+"*", true, found[1]
	}
	literal(p.text[at:])
	var err error
	if p.matcher, err = regexp.Compile(expression + "$"); err != nil || text == "" {
		return nil, errors.New("want a pattern such as {key}:{day}")
	}
	return p, nil
}

func (p *pattern) has(field string) bool { return p.matcher.SubexpIndex(field) > 0 }

// read takes what the name leaves out from n.
func (p *pattern) read(redisKey string, n name) (_ name, err error) {
	found := p.matcher.FindStringSubmatch(redisKey)
	if found == nil {
		return n, errors.New("the name does not fit the pattern")
	}
	for i, field := range p.matcher.SubexpNames() {
		switch text := found[i]; field {
		case "site":
			n.site = text
		case "key":
			n.key = text
		case "member":
			n.member = text
		case "day":
			n.day, err = calendar.ParseDay(text)
		case "month":
			var month calendar.Span
			month, err = calendar.ParseMonth(text)
			n.day = month.From
		}
	}
	if err != nil {
		return n, err
	}
	return n, checkText(n.site, n.key, n.member)
}

// checkText holds imported names to what an event may have.
func checkText(texts ...string) error {
	for _, text := range texts {
		if !utf8.ValidString(text) || len(text) > aggregators.MaxKeyBytes {
			return fmt.Errorf("%.40q is not UTF-8 text of up to %d bytes", text, aggregators.MaxKeyBytes)
		}
	}
	return nil
}

func (p *pattern) write(n name) string {
	date := n.day.Time().Format(p.layout)
	values := map[string]string{"site": n.site, "key": n.key, "member": n.member, "day": date, "month": date}
	return placeholder.ReplaceAllStringFunc(p.text, func(written string) string {
		field, _, _ := strings.Cut(strings.Trim(written, "{}"), ":")
		if value, known := values[field]; known {
			return value
		}
		return written[1:] // less its backslash
	})
}
