package expression

import (
	"bytes"
	"fmt"
	"regexp"
	"strings"

	"github.com/expr-lang/expr"

	"github.com/headcount/headcount/internal/spelling"
)

// The functions that the language lacks, and one whose text for nil would pass for a value. Each gives nil for nil.
const (
	domainName       = "domain"
	stringName       = "string"
	replaceRegexName = "replaceRegex"
)

func functions(patterns map[string]*regexp.Regexp) []expr.Option {
	replaceRegex := func(args ...any) (any, error) {
		text, err := textArgument(replaceRegexName, args[0])
		if args[0] == nil || err != nil {
			return nil, err
		}
		return patterns[args[1].(string)].ReplaceAllString(text, args[2].(string)), nil
	}
	return []expr.Option{
		expr.Function(stringName, asText, new(func(any) any)),
		expr.Function(domainName, domain, new(func(any) any)),
		expr.Function(replaceRegexName, replaceRegex, new(func(any, string, string) any)),
	}
}

func asText(args ...any) (any, error) {
	if args[0] == nil {
		return nil, nil
	}
	return fmt.Sprint(args[0]), nil
}

func textArgument(function string, arg any) (string, error) {
	switch arg.(type) {
	case nil, string, int:
		return fmt.Sprint(arg), nil
	}
	return "", fmt.Errorf("%s takes text, not %T", function, arg)
}

var scheme = regexp.MustCompile(`^([a-zA-Z][a-zA-Z0-9+.-]*:)?//`)

// domain takes an address, with or without its scheme. It gives nil for one that has no host.
func domain(args ...any) (any, error) {
	address, err := textArgument(domainName, args[0])
	if args[0] == nil || err != nil {
		return nil, err
	}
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
