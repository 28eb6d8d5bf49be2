package times

import (
	"bytes"
	"regexp"
)

// zeroShape has what languages and databases print for a time that was never set: 0, or the start of 1970, of the year 1 or of MySQL's year 0.
var zeroShape = regexp.MustCompile(`^(-?0*\.?0*|-62135596800(000){0,2}|1970-01-01([T ]00:00(:00(\.0+)?)?)?|(0001-01-01|0000-00-00).*)$`)

// LatestZero is past any microsecond to which a zone and day_starts can move a time of 0.
const LatestZero = 2 * secondsPerDay * 1e6

// IsZero takes some text and what Parse made of it, and reports whether it stands for no time.
func IsZero(text []byte, micros int64, err error) bool {
	if err == nil && (micros == 0 || micros > LatestZero) {
		return micros == 0
	}
	return zeroShape.Match(bytes.TrimSpace(text))
}
