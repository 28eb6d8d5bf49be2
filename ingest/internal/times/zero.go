package times

import (
	"bytes"
	"regexp"
	"strings"
)

// zeroShape has what languages and databases print for a time that was never set.
var zeroShape = regexp.MustCompile(`^(` + strings.Join([]string{
	`-?0*\.?0*|-1`,
	// The start of 1970, in any zone.
	`(1970[-/.]?01[-/.]?01|1969-12-31|0?1[/.]0?1[/.]1970)([T ]\d?\d:(00|30|45)(:00(\.0+)?)?( ?([AP]M|Z|UTC|[+-][\d:]+))?)?`,
	`-62135596800(000){0,2}|-6795364578871345152|(0001-01-01|0?1[/.]0?1[/.]0001).*`, // of Go and .NET
	`(0000-00-00|1601-01-01).*`, // of MySQL and Windows
}, "|") + `)$`)

// LatestZero is past any microsecond to which a zone and day_starts can move a time of 0.
const LatestZero = 2 * secondsPerDay * 1e6

// IsZero takes some text and what Parse made of it, and reports whether it stands for no time.
func IsZero(text []byte, micros int64, err error) bool {
	if err == nil && (micros == 0 || micros > LatestZero) {
		return micros == 0
	}
	return zeroShape.Match(bytes.TrimSpace(text))
}
