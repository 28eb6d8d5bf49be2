package spelling

import (
	"slices"
	"strings"
)

// What programs, databases and logs print where there is no value. Words such as guest or anonymous are a person's choice,
// and so are left to the setting missing.
var (
	placeholders = []string{"undefined", "<undefined>", `"undefined"`, "null", "(null)", "<null>", `"null"`, `""`,
		"none", "(none)", "<none>", "<nil>", "<no value>", "(not set)", "n/a", "#n/a", "<na>", "-", "[object object]",
		nilUUID, "{" + nilUUID + "}", strings.ReplaceAll(nilUUID, "-", "")}
	// exactPlaceholders are names of people in another letter case.
	exactPlaceholders = []string{"NaN", "nan", "nil", `\N`}
)

const nilUUID = "00000000-0000-0000-0000-000000000000"

// placeholderLengths has a bit for each length of a placeholder, by its first byte.
var placeholderLengths = func() (lengths [256]uint64) {
	for _, text := range slices.Concat(placeholders, exactPlaceholders) {
		lengths[text[0]] |= 1 << len(text)
		lengths[strings.ToUpper(text)[0]] |= 1 << len(text)
	}
	return lengths
}()

// IsPlaceholder reports whether a tidy id, which is not empty, stands for nobody.
func IsPlaceholder(id []byte) bool {
	return placeholderLengths[id[0]]>>len(id)&1 != 0 && isListed(id)
}

func isListed(id []byte) bool {
	if id[0] == '0' && string(id[:8]) != nilUUID[:8] { // many ids get this far, so they are not left to the search
		return false
	}
	isSame := func(text string) bool { return strings.EqualFold(text, string(id)) }
	return slices.ContainsFunc(placeholders, isSame) || slices.Contains(exactPlaceholders, string(id))
}
