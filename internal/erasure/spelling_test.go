package erasure

import (
	"encoding/binary"
	"strconv"
	"testing"

	"github.com/headcount/headcount/internal/metric"
	"github.com/headcount/headcount/internal/spelling"
)

const (
	capitals = "3F2B8C1E-7A4D-4E9B-B5C6-0D1E2F3A4B5C"
	lower    = "3f2b8c1e-7a4d-4e9b-b5c6-0d1e2f3a4b5c"
	mixed    = "3F2b8C1E-7A4D-4E9B-B5C6-0D1E2F3A4B5C"
)

// releasedSet has an erasure as schema version 9 stored it.
func releasedSet(id string) *Set {
	e := erasureOf(nil)
	e.Hashes, e.Lengths = []uint64{testKeys.Erased.Hash([]byte(id))}, []uint16{uint16(len(id))}
	return NewSet(testKeys, []*Erasure{e})
}

// masks reports whether a follow is left out, as a reader passes it on.
func masks(s *Set, reader metric.ReaderVersion, sent string) bool {
	m := metric.Definition{Kind: "set", Member: metric.Field{Paths: []string{"user"}}, Input: metric.Input{Reader: reader}}
	e := metric.Event{Member: []byte(sent), Site: []byte("shop ")}
	if reader == metric.Reader3 {
		e = metric.Event{Member: []byte(spelling.Tidy(sent)), Site: []byte("shop"), AsSent: [][]byte{[]byte(sent)}}
	}
	return !s.Mask(&m, &e, Place{Source: 1})
}

func TestAnErasureMasksEverySpellingOfItsUserAlone(t *testing.T) {
	users := [][]string{{lower, capitals, mixed, " " + capitals}, {"8", "        8", "8\x00"}, {"08"}, {"zoé", "zoe\u0301"}, {"ZOÉ"}, {" "}}
	for erased, spellings := range users {
		for _, typed := range spellings {
			s := setOf(&Scope{Short: IsShort(typed), Sites: []string{"shop"}, Layout: layout}, typed)
			for user, others := range users[:len(users)-1] {
				for _, sent := range others {
					if want := user == erased; masks(s, metric.Reader2, sent) != want || masks(s, metric.Reader3, sent) != want {
						t.Errorf("with %+q erased, %+q is masked: %t", typed, sent, !want)
					}
				}
			}
		}
	}
}

func TestAReleasedErasureHoldsWhenItsRecordsAreReadAgain(t *testing.T) {
	for _, c := range []struct {
		typed, sent     string
		released, later bool
	}{
		{capitals, capitals, true, true}, {mixed, mixed, true, true}, {"   8", "   8", true, true}, {"zoe\u0301", "zoe\u0301", true, true},
		{capitals, lower, false, true}, {lower, capitals, false, true}, {"8", "   8", false, true},
		{"   8", "   9", false, false}, {"ANN", "ann", false, false},
	} {
		s := releasedSet(c.typed)
		if masks(s, metric.Reader2, c.sent) != c.released || masks(s, metric.Reader3, c.sent) != c.later {
			t.Errorf("%+v does not hold", c)
		}
	}
}

func TestALetterIsReadAsTheThirdReaderReadsRecords(t *testing.T) {
	nested := Layout{Users: []string{"user", "who.id"}, Site: []string{"site"}, EventsAt: "logs.scopes.records"}
	short := setOf(&Scope{Short: true, Sites: []string{"", "café"}, Layout: nested}, "7", "zoé")
	s := NewSet(testKeys, append(short.All(), erasureOf(&Scope{Layout: nested}, lower, "sixteen-or-more@x")))
	avro := string(binary.AppendVarint([]byte{0, 0, 0, 0, 1}, 5)) + "zoe\u0301" + "x"
	for text, want := range map[string]bool{
		`{"user":"` + mixed + `"}`: true, "x\t" + capitals: true, "        7\tx": true, `{"user":"\u00a07\u0000"}`: true, avro: true,
		`{"user":"zoe\u0301"}`: true, `{"user":7,"site":" cafe\u0301"}`: true, `{"who.id":7}`: true, `{"user":[8.0,7.0]}`: true,
		strconv.Quote(`{"user":7}`): true, strconv.Quote(`{"user":"zo\u00e9"}`): true,
		`{"logs":[{"scopes":[{"records":[{"user":8},{"user":7}]}]}]}`:                  true,
		`{"logs":[{"user":7,"scopes":[{"records":[{}]}]}]}`:                            true,
		`{"logs.scopes":[{"records":[{"user":7}]}]}`:                                   true,
		`{"logs":[{"site":"blog","scopes":[]},{"scopes":[{"records":[{"user":7}]}]}]}`: true,
		`{"logs":[{"site":"blog","scopes":[{"records":[{"user":7}]}]},{"user":8}]}`:    false,
		`{"site":"blog","logs":[{"site":"café","scopes":[{"records":[{"item":7}]}]}]}`: false,
		strconv.Quote(`{"user":8,"item":7}`):                                           false,
		`{"who.idea":7}`:                                                               false,
		"                71\tx":                                                        false,
		`{"user":"ZOÉ"}`:                                                               false,
	} {
		if got := mentions(s, text); got != want {
			t.Errorf("%s: %t", text, got)
		}
	}
}
