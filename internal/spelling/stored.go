package spelling

import (
	"cmp"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// Respell is Tidy for a name that is stored, or asked for. A blank one stays blank, as it must not turn into a total's empty key.
// The formula "respelled" in sinks/sql/spelling.sql does the same.
func Respell(name string) string {
	if IsPlain([]byte(name)) {
		return name
	}
	return cmp.Or(Tidy(name), norm.NFC.String(name))
}

// Likely lists the spellings in which an earlier reader has most likely stored a name: tidy, as it is given, decomposed, and for
// a UUID in capitals. No list could have every padding, or every mixture of letter cases.
func Likely(name string) []string {
	tidy := Respell(name)
	all := []string{tidy, name, norm.NFD.String(tidy)}
	if IsUUID([]byte(tidy)) {
		all = append(all, strings.ToUpper(tidy))
	}
	slices.Sort(all)
	return slices.Compact(all)
}
