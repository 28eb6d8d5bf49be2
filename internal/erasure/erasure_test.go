package erasure

import (
	"encoding/binary"
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/headcount/headcount/internal/kinds/kind"
	"github.com/headcount/headcount/internal/letters/resend"
	"github.com/headcount/headcount/internal/metric"
	"github.com/headcount/headcount/internal/spelling"
	"github.com/headcount/headcount/sinks"
)

var (
	testKeys = NewKeys("test")
	layout   = Layout{Users: []string{"user", "who.id", "header:user"}, Inputs: []string{"raw"}, Site: []string{"site"},
		EventsAt: "batch", Missing: []string{"-"}}
)

func erasureOf(scope *Scope, ids ...string) *Erasure {
	e := New(testKeys, ids)
	e.At = time.Now()
	e.Ends, e.Spared, e.Scope = map[uint64][]int64{1: {10}, 2: nil}, []string{"spared"}, scope
	return e
}

func setOf(scope *Scope, ids ...string) *Set {
	return NewSet(testKeys, []*Erasure{erasureOf(scope, ids...)})
}

func mentions(s *Set, value string, headers ...string) bool {
	wire := binary.AppendVarint(nil, int64(len(headers)/2))
	for _, text := range headers {
		wire = append(binary.AppendVarint(wire, int64(len(text))), text...)
	}
	return s.Mentions(Letter{Place: Place{Source: 1}, Value: []byte(value), Headers: wire}) != nil
}

func TestAnErasureCoversWhatCameBeforeIt(t *testing.T) {
	s := setOf(nil, "7")
	for at, want := range map[Place]bool{{1, 0, 9}: true, {1, 0, 10}: false, {1, 1, 0}: false, {2, 5, 1 << 50}: true, {3, 0, 0}: false} {
		if got := s.Covers([]byte("7"), metric.Named{}, nil, at); got != want {
			t.Errorf("%+v: %t", at, got)
		}
	}
}

func TestWhichIDsAreShort(t *testing.T) {
	for id, want := range map[string]bool{"7": true, "123456789012345": true, "ééééééééé": true,
		"1234567890123456": false, "a@b": false} {
		if IsShort(id) != want {
			t.Errorf("%s: %t", id, !want)
		}
	}
}

func TestAnErasureTakesOnlyUsers(t *testing.T) {
	released, long := erasureOf(nil), erasureOf(&Scope{Layout: layout})
	short := erasureOf(&Scope{Short: true, Sites: []string{"shop"}, Layout: layout})
	for _, c := range []struct {
		role                  metric.Role
		paths, site           string
		released, long, short bool
	}{
		{metric.AsMember, "user", "shop", true, true, true},
		{metric.AsKey, "anonymous USER", "shop", true, true, true},
		{metric.AsMember, "user", "blog", true, true, false},
		{metric.AsKey, "item", "shop", true, true, false},
		{metric.AsDimension, "spared user", "shop", false, false, false},
		{metric.AsItem, "id", "shop", false, true, false},
		{metric.AsAuthor, "spared", "shop", true, false, false},
		{metric.AsKey, "", "shop", true, true, true},
	} {
		f := metric.Named{Role: c.role, Paths: strings.Fields(c.paths)}
		if released.Takes(f, c.site) != c.released || long.Takes(f, c.site) != c.long || short.Takes(f, c.site) != c.short {
			t.Errorf("%+v does not hold", c)
		}
	}
}

func TestATotalCountsFromItsLatestErasure(t *testing.T) {
	early, late, elsewhere := erasureOf(&Scope{}, "7"), erasureOf(&Scope{}, "7"), erasureOf(&Scope{Sites: []string{"blog"}}, "7")
	released := erasureOf(nil, "7")
	late.Ends[1], elsewhere.Ends[1], released.Ends[1] = []int64{20}, []int64{30}, []int64{40}
	s := NewSet(testKeys, []*Erasure{late, early, elsewhere, released})
	total := kind.Total{Subject: kind.Subject{Key: "7"}}
	if since, by := s.restart(new(metric.Definition), sinks.Stream{Source: 1}, &total); since != 20 || by != late {
		t.Errorf("it counts from %d", since)
	}
	for since, want := range map[int64]bool{0: true, 10: true, 20: false} {
		if late.Unbounded().Cover(Row{Total: true, Source: 1, Position: since}, nil) != want {
			t.Errorf("a total from %d: %t", since, !want)
		}
	}
	// Its writers marked no totals, so only their days tell.
	if b := released.Bounds(100); !b.Cover(Row{Total: true, Source: 1, Return: Return{Day: 100}}, nil) ||
		b.Cover(Row{Total: true, Source: 1, Return: Return{Day: 101}}, nil) {
		t.Error("an erasure with no scope must go by the day")
	}
}

func TestASweepLeavesTheDaysWithNoReturns(t *testing.T) {
	e := erasureOf(&Scope{}, "7")
	ahead := e.LastDay() + 1
	if e.Bounds(ahead).Cover(Row{Return: Return{Day: ahead}, Position: -1}, nil) {
		t.Error("one event that was dated ahead makes sweeps take a day on which writers note no return")
	}
}

func TestAnIDIsFoundAsAWordOfItsOwn(t *testing.T) {
	const uuid = "0badcafe-aaaa-4000-8000-00000000dead"
	s := setOf(nil, "17", "a b", "é/😀", uuid)
	for text, want := range map[string]bool{
		`{"item":17}`: true, "17": true, `"user_17`: true, "x a b.": true, `"\u00e9\/\ud83d\ude00"`: true, "$" + uuid + "J": true,
		"2024-03-17 ": false, " 17:00": false, "/users/17/a": true, "\x00\x00\x00\x00\x01\x22": true,
		`{"user":170}`: false, "x17": false, "a bc": false, `\\u00e9/😀`: true, "a" + uuid + "a": false, "": false,
	} {
		if got := mentions(s, text); got != want {
			t.Errorf("%s: %t", text, got)
		}
	}
}

func TestALetterThatParsesGoesOnlyIfItIsTheUsers(t *testing.T) {
	s := setOf(&Scope{Short: true, Sites: []string{"", "shop"}, Layout: layout}, "7")
	for text, want := range map[string]bool{
		`{"user":7}`: true, `{"User":" 7"}`: true, `{"user":7.0}`: true, `{"user":[8,7]}`: true, `{"who":"{\"id\":7}"}`: true,
		`[{"user":7}]`: true, `{"batch":[{"user":7}]}`: true, `{"raw":"u-7"}`: true, `{"user":7,"site":"shop"}`: true,
		`{"user":7,"site":"-"}`: true, `{"item":7`: true, "7": true,
		`{"user":8,"item":7}`: false, `{"user":"u-7"}`: false, `{"about":{"user":7}}`: false, `{"user":7,"site":"blog"}`: false,
		`{"site":"shop","batch":[{"user":7,"site":"blog"}]}`: false, `{"raw":"u17","count":7}`: false,
	} {
		if got := mentions(s, text); got != want {
			t.Errorf("%s: %t", text, got)
		}
	}
	if !mentions(s, `{}`, "user", "7") || mentions(s, `{}`, "attempt", "7") {
		t.Error("only a user's header has a user")
	}
	if !mentions(s, `{"user":8}`, resend.OriginalHeader, `{"letter":"1/0/0"}`, resend.ValueHeader, `{"user":7}`) {
		t.Error("a copy's original is not searched")
	}
	if mentions(s, `not JSON`, resend.OriginalHeader, `{"letter":"1/0/0","time":7}`) {
		t.Error("a copy's own header is searched")
	}
}

func FuzzMentions(f *testing.F) {
	f.Add("é\"<\n", `{"user":`, "\\")
	f.Add("7", `{"batch":"[{\"a\":1}]","user":`, "}")
	f.Fuzz(func(t *testing.T, id, before, after string) {
		if id == "" || len(id) > 1000 || !utf8.ValidString(id) || strings.HasSuffix(before, `\`) {
			t.Skip()
		}
		quoted, _ := json.Marshal(id)
		text := before + string(quoted) + after
		if !mentions(setOf(&Scope{Layout: layout}, id), text) {
			t.Errorf("%q is not found in %q", id, text)
		}
		short := setOf(&Scope{Short: true, Layout: layout}, id)
		other, _ := json.Marshal(text)
		isSomebody := spelling.Tidy(id) == string(spelling.AppendComposed(nil, []byte(id))) && !slices.Contains(layout.Missing, id)
		if own := `{"other":` + string(other) + `,"user":` + string(quoted) + `}`; isSomebody && !mentions(short, own) {
			t.Errorf("%q is not found in %q", id, own)
		}
		mentions(short, text) // which must not panic
	})
}
