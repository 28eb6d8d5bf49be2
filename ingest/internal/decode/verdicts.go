package decode

import "hash/maphash"

// verdicts remembers what a filter made of some texts, as agents and addresses repeat. A text takes the place of any with the same hash.
type verdicts [1 << 12]struct {
	text   []byte
	passes bool
}

// longestRemembered is past nearly every browser's agent. It keeps a filter's memory to about a megabyte.
const longestRemembered = 256

var verdictSeed = maphash.MakeSeed()

// of asks test only about a text that it does not remember. If it is nil, that is every text.
func (all *verdicts) of(text []byte, test func(text []byte) bool) bool {
	if all == nil || len(text) == 0 || len(text) > longestRemembered {
		return test(text)
	}
	v := &all[maphash.Bytes(verdictSeed, text)%uint64(len(all))]
	if string(v.text) != string(text) {
		v.text, v.passes = append(v.text[:0], text...), test(text)
	}
	return v.passes
}
