package query

import (
	"errors"
	"regexp"

	"github.com/ClickHouse/clickhouse-go/v2"

	"github.com/headcount/headcount/internal/servers/chconn"
)

// Guarded is a view's refusal to give a wrong figure, in the words of its guard. Asking again would not help.
type Guarded string

func (g Guarded) Error() string { return string(g) }

// ClickHouse puts where the error came from before a guard's words, and what it was doing after them.
var (
	beforeGuard = regexp.MustCompile(`(?s)^.*DB::Exception: `)
	afterGuard  = regexp.MustCompile(`(?is)(: (while|in scope) |\. \(FUNCTION_THROW_IF).*`)
)

func asGuarded(err error) (Guarded, bool) {
	e, is := errors.AsType[*clickhouse.Exception](err)
	if !is || e.Code != chconn.ThrowIf {
		return "", false
	}
	text := afterGuard.ReplaceAllString(e.Message, "")
	return Guarded(beforeGuard.ReplaceAllString(text, "")), true
}
