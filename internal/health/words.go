package health

import "github.com/dustin/go-humanize"

// Number spells a count with its noun, as in "1,200 records".
func Number(n int64, noun string) string { return humanize.Comma(n) + " " + Verb(n, noun, noun+"s") }

// Verb chooses the words that agree with a count.
func Verb(n int64, one, many string) string {
	if n == 1 {
		return one
	}
	return many
}
