package expression

import (
	"bytes"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"github.com/expr-lang/expr"

	"github.com/headcount/headcount/internal/spelling"
)

// The functions that the language lacks, and one whose text for nil would pass for a value. Each gives nil for nil.
const (
	domainName       = "domain"
	stringName       = "string"
	replaceRegexName = "replaceRegex"
	paramName        = "param"
	addressName      = "address"
	decimalName      = "decimal"
)

// functions returns those that an expression calls, by name. The others' names are free for its variables.
func functions(text string, patterns map[string]*regexp.Regexp) map[string]expr.Option {
	replaceRegex := func(text string, args []any) (any, error) {
		return patterns[args[0].(string)].ReplaceAllString(text, args[1].(string)), nil
	}
	all := map[string]expr.Option{
		stringName:       expr.Function(stringName, asText, new(func(any) any)),
		domainName:       ofText(domainName, domain, new(func(any) any)),
		replaceRegexName: ofText(replaceRegexName, replaceRegex, new(func(any, string, string) any)),
		paramName:        ofText(paramName, param, new(func(any, string) any)),
		addressName:      expr.Function(addressName, address, new(func(any) any)),
		decimalName:      expr.Function(decimalName, connectDecimal, new(func(any, any) any)),
	}
	maps.DeleteFunc(all, func(name string, _ expr.Option) bool {
		return !regexp.MustCompile(`\b` + name + `\s*\(`).MatchString(text)
	})
	return all
}

func asText(args ...any) (any, error) {
	if args[0] == nil {
		return nil, nil
	}
	return fmt.Sprint(args[0]), nil
}

// ofText makes a function whose first argument is text or an integer. The rest are passed on as they are.
func ofText(name string, call func(text string, rest []any) (any, error), signature any) expr.Option {
	return expr.Function(name, func(args ...any) (any, error) {
		switch first := args[0].(type) {
		case nil:
			return nil, nil
		case string:
			return call(first, args[1:])
		case int:
			return call(strconv.Itoa(first), args[1:])
		}
		return nil, fmt.Errorf("%s takes text, not %T", name, args[0])
	}, signature)
}

var scheme = regexp.MustCompile(`^([a-zA-Z][a-zA-Z0-9+.-]*:)?//`)

// domain takes an address, with or without its scheme. It gives nil for one that has no host.
func domain(address string, _ []any) (any, error) {
	address = strings.TrimSpace(address)
	address = address[len(scheme.FindString(address)):]
	if end := strings.IndexAny(address, `/?#\`); end >= 0 {
		address = address[:end]
	}
	host, port := spelling.SplitAuthority([]byte(address))
	host = spelling.AppendHost(nil, host)
	numbered := len(bytes.Trim(port, ":0123456789")) == 0
	if len(host) == 0 || !numbered || host[0] != '[' && bytes.ContainsAny(host, ":/ ") { // such as about:blank
		return nil, nil
	}
	return string(bytes.TrimPrefix(host, []byte("www."))), nil
}

// param takes an address, or its query alone. It gives the first value of a name, decoded, or nil.
// After the query it tries that of the fragment, in which a single-page app keeps its route.
func param(address string, args []any) (any, error) {
	for part := range strings.SplitSeq(strings.TrimSpace(address), "#") {
		for pair := range strings.SplitSeq(queryOf(part), "&") {
			pair = strings.TrimPrefix(pair, "amp;") // of a link that was copied out of HTML
			if name, value, _ := strings.Cut(pair, "="); unescape(name) == args[0] {
				return unescape(value), nil
			}
		}
	}
	return nil, nil
}

func queryOf(address string) string {
	if first := strings.IndexAny(address, "=?/"); first >= 0 && address[first] == '=' { // it is one already
		return address
	}
	_, query, _ := strings.Cut(address, "?")
	return query
}

var escape = regexp.MustCompile(`\+|%[0-9a-fA-F]{2}`)

// unescape leaves a stray % as it is, as browsers do. The package url would refuse the whole value.
func unescape(text string) string {
	if plain, err := url.QueryUnescape(text); err == nil {
		return plain
	}
	return escape.ReplaceAllStringFunc(text, unescape)
}

// address takes a list as text or as an array. It gives nil for one that has no address.
func address(args ...any) (any, error) {
	if first, found := spelling.Address(fmt.Sprint(args[0])); found {
		return first.String(), nil
	}
	return nil, nil
}
