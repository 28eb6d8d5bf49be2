package propose

import (
	"regexp"
	"strings"

	"github.com/headcount/headcount/internal/spelling"
)

var (
	wordStart = regexp.MustCompile(`(\p{Ll})(\p{Lu})|(\p{Lu})(\p{Lu}\p{Ll}\p{Ll})`)
	notWord   = regexp.MustCompile(`[^\pL\pN]+`)
	// wrapping matches a step that says nothing of what is inside it.
	wrapping = regexp.MustCompile(`^((event |user )?(data|properties|props|params|attributes|attrs|details?|info|context)|payload|ctx|` +
		`meta|metadata|body|message|msg|after|fields|headers?|envelope|record|value)$`)
	// boxing matches the last step of a value that a serializer has put into an object of its own.
	boxing = regexp.MustCompile(`^(string|int|long|value|oid|number long)$`)
)

// words spells a name in lower case with spaces, whether it was in camel case or had other separators.
func words(name string) string {
	name = wordStart.ReplaceAllString(name, "$1$3 $2$4")
	return strings.ToLower(strings.TrimSpace(notWord.ReplaceAllString(name, " ")))
}

// labelOf gives the words that say what is at a path. For both payload.userId and user.id they are "user id".
func labelOf(path string) string {
	steps := spelling.Path(strings.TrimPrefix(path, spelling.HeaderPrefix))
	if len(steps) > 1 && boxing.MatchString(words(steps[len(steps)-1])) {
		steps = steps[:len(steps)-1]
	}
	var kept []string
	for i, step := range steps {
		if i == len(steps)-1 || !wrapping.MatchString(words(step)) {
			kept = append(kept, words(step))
		}
	}
	return strings.Join(kept, " ")
}

// is matches a whole label. In this and the next patterns a space is optional, as in userid.
func is(pattern string) *regexp.Regexp { return compile("^(", pattern, ")$") }

// endsIn matches a label's last words.
func endsIn(pattern string) *regexp.Regexp { return compile("(^| )(", pattern, ")$") }

// mentions matches words anywhere in a label.
func mentions(pattern string) *regexp.Regexp { return compile("(^| )(", pattern, ")( |$)") }

func compile(before, pattern, after string) *regexp.Regexp {
	return regexp.MustCompile(before + strings.ReplaceAll(pattern, " ", " ?") + after)
}
