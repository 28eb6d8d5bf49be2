package erasure

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"
)

func setOf(ids ...string) *Set {
	keys := NewKeys("test")
	e := New(keys, ids)
	e.Ends = map[uint64][]int64{1: {10}, 2: nil}
	return NewSet(keys, []*Erasure{e})
}

func TestAnErasureCoversWhatCameBeforeIt(t *testing.T) {
	s := setOf("7")
	for at, want := range map[Place]bool{{1, 0, 9}: true, {1, 0, 10}: false, {1, 1, 0}: false, {2, 5, 1 << 50}: true, {3, 0, 0}: false} {
		if got := s.Covering([]byte("7"), at) != nil; got != want {
			t.Errorf("%+v: %t", at, got)
		}
	}
}

func TestAnIDIsFoundAsAWordOfItsOwn(t *testing.T) {
	const uuid = "0badcafe-aaaa-4000-8000-00000000dead"
	s := setOf("17", "a b", "é/😀", uuid)
	for text, want := range map[string]bool{
		`{"user":17}`: true, "17": true, `"user_17`: true, "x a b.": true, `"\u00e9\/\ud83d\ude00"`: true, "$" + uuid + "J": true,
		"2024-03-17 ": false, " 17:00": false, "/users/17/a": true,
		`{"user":170}`: false, "x17": false, "a bc": false, `\\u00e9/😀`: false, "a" + uuid + "a": false, "": false,
	} {
		if got := s.Mentions([]byte(text), Place{Source: 1}); got != want {
			t.Errorf("%s: %t", text, got)
		}
	}
}

func FuzzMentions(f *testing.F) {
	f.Add("é\"<\n", `{"user":`, "\\")
	f.Fuzz(func(t *testing.T, id, before, after string) {
		if id == "" || len(id) > 1000 || !utf8.ValidString(id) || strings.HasSuffix(before, `\`) {
			t.Skip()
		}
		quoted, _ := json.Marshal(id)
		if text := before + string(quoted) + after; !setOf(id).Mentions([]byte(text), Place{Source: 1}) {
			t.Errorf("%q is not found in %q", id, text)
		}
	})
}
