package sinks_test

import (
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode"

	"github.com/headcount/headcount/internal/spelling"
	"github.com/headcount/headcount/sinks"
	"github.com/headcount/headcount/test/testrig"
)

func TestSQLRespellsAsGoDoes(t *testing.T) {
	pieces := []string{"8", "Ann", "a b", "e\u0301", "\u0301", "é", "\u1112\u1161\u11ab", "\u212b", "😀", "-", "\\1", "\x7f", "\x1f",
		"\u200b", "\ufeff", "\x00", "\u200d", "\u180e", "3F2B8C1E-7A4D-4E9B-B5C6-0D1E2F3A4B5C", "3f2B8c1e-7a4d-4e9b-b5c6-0d1e2f3a4b5c",
		"3F2B8C1E7A4D4E9BB5C60D1E2F3A4B5C", "3F2B8C1E-7A4D-4E9B-B5C6-0D1E2F3A4B5G"}
	for r := range rune(0x3001) {
		if unicode.IsSpace(r) {
			pieces = append(pieces, string(r))
		}
	}
	random := rand.New(rand.NewPCG(1, 2))
	var names []string
	for range 3000 {
		var name string
		for range random.IntN(5) {
			name += pieces[random.IntN(len(pieces))]
		}
		names = append(names, fmt.Sprintf("'%x'", name))
	}
	sql := "SELECT hex(name), hex(" + sinks.Respelled("name") + ") FROM (SELECT unhex(arrayJoin([" +
		strings.Join(names, ",") + "])) AS name)"
	changed := 0
	for _, row := range testrig.Query(t, testrig.ClickHouse(t), sql) {
		name, _ := hex.DecodeString(row[0])
		got, _ := hex.DecodeString(row[1])
		if want := spelling.Respell(string(name)); string(got) != want {
			t.Fatalf("%+q: got %+q, want %+q", name, got, want)
		}
		if row[0] != row[1] {
			changed++
		}
	}
	if changed < len(names)/4 {
		t.Errorf("only %d names were untidy", changed)
	}
}
