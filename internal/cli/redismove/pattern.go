package redismove

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/headcount/headcount/internal/calendar"
	"github.com/headcount/headcount/internal/metric"
)

// name is what a Redis key's name says.
type name struct {
	site, key, member string
	day               calendar.Day // of a month, its first
}

// pattern is names with placeholders, such as {key}:{day}.
type pattern struct {
	parts   []part
	glob    string
	matcher *regexp.Regexp
}

// part is some literal text, or else a placeholder.
type part struct {
	literal, field string
	layout         string // of a day or month, in a name that is written
}

var (
	// marker finds an escaped brace or a placeholder.
	marker      = regexp.MustCompile(`\\\{|\{([a-z]+)(?::([^{}]*))?\}`)
	globSpecial = regexp.MustCompile(`[][*?\\]`)
	aliases     = map[string]string{"page": "key", "place": "key", "user": "member", "date": "day"}
	matchers    = map[string]string{"site": `.*?`, "key": `.+`, "member": `.+`,
		"day": `\d{4}[-/.]?\d\d[-/.]?\d\d`, "month": `\d{4}[-/.]?\d\d`}
	dateParts = map[string][]string{"day": {"2006", "01", "02"}, "month": {"2006", "01"}}
)

func parsePattern(text string) (*pattern, error) {
	parts, err := splitPattern(text)
	if err != nil {
		return nil, err
	}
	p, expression := &pattern{parts: parts}, "(?s)^"
	for _, part := range parts {
		if part.field == "" {
			expression += regexp.QuoteMeta(part.literal)
			p.glob += globSpecial.ReplaceAllString(part.literal, `\$0`)
		} else {
			expression += "(?P<" + part.field + ">" + matchers[part.field] + ")"
			p.glob += "*"
		}
	}
	if p.matcher, err = regexp.Compile(expression + "$"); err != nil || text == "" {
		return nil, errors.New("want a pattern such as {key}:{day}")
	}
	return p, nil
}

func splitPattern(text string) (parts []part, _ error) {
	literals := marker.Split(text, -1)
	for i, found := range marker.FindAllStringSubmatch(text, -1) {
		parts = append(parts, part{literal: literals[i]})
		field, separator := cmp.Or(aliases[found[1]], found[1]), found[2]
		switch {
		case field == "":
			parts = append(parts, part{literal: "{"})
		case matchers[field] == "":
			return nil, fmt.Errorf(`{%s} is not one of {site}, {key}, {day}, {member} and {month}; write a hash tag as \{%[1]s}`, field)
		case slices.ContainsFunc(parts, func(p part) bool { return p.field == field }):
			return nil, fmt.Errorf("the pattern has {%s} twice", field)
		case dateParts[field] != nil && !slices.Contains([]string{"", "-", "/", "."}, separator):
			return nil, fmt.Errorf("write {%s} for 20230921, or {%[1]s:-} for 2023-09-21", field)
		default:
			parts = append(parts, part{field: field, layout: strings.Join(dateParts[field], separator)})
		}
	}
	return append(parts, part{literal: literals[len(literals)-1]}), nil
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
		if !utf8.ValidString(text) || len(text) > metric.MaxKeyBytes {
			return fmt.Errorf("%.40q is not UTF-8 text of up to %d bytes", text, metric.MaxKeyBytes)
		}
	}
	return nil
}

func (p *pattern) write(n name) string {
	var key strings.Builder
	for _, part := range p.parts {
		switch part.field {
		case "site":
			key.WriteString(n.site)
		case "key":
			key.WriteString(n.key)
		case "member":
			key.WriteString(n.member)
		case "day", "month":
			key.WriteString(n.day.Time().Format(part.layout))
		default:
			key.WriteString(part.literal)
		}
	}
	return key.String()
}
