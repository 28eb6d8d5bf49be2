package redismove

import (
	"math/rand/v2"
	"testing"

	"github.com/headcount/headcount/internal/calendar"
)

func FuzzHLL(f *testing.F) {
	random := rand.New(rand.NewPCG(1, 1))
	for _, filled := range []int{0, 5, 900, 20_000} {
		r := new(registers)
		for range filled {
			r[random.IntN(len(r))] = uint8(1 + random.IntN(3+filled/500))
		}
		value := string(r.encode())
		if again, err := decodeHLL(value); err != nil || *again != *r {
			f.Fatalf("%d registers do not come back: %v", filled, err)
		}
		for end := range min(len(value), 2000) {
			if _, err := decodeHLL(value[:end]); err == nil {
				f.Fatalf("the first %d of %d bytes were accepted", end, len(value))
			}
		}
		f.Add(value)
	}
	f.Fuzz(func(t *testing.T, value string) {
		if r, err := decodeHLL(value); err == nil {
			if again, err := decodeHLL(string(fromCodes(r.codes(), precision).encode())); err != nil || *again != *r {
				t.Errorf("the registers changed: %v", err)
			}
		}
	})
}

func TestPatterns(t *testing.T) {
	day, _ := calendar.ParseDay("2023-09-21")
	for _, c := range []struct {
		pattern, glob, key string
		want               name
	}{
		{"{page}:{day}", "*:*", "a:b:20230921", name{key: "a:b", day: day}},
		{"uid:dateSign:{user}:{month}", "uid:dateSign:*:*", "uid:dateSign:1001:202309", name{member: "1001", day: day - 20}},
		{`\{tag}[*]{site}:{key}:{day:-}`, `{tag}\[\*\]*:*:*`, "{tag}[*]s:a:b:2023-09-21", name{site: "s", key: "a:b", day: day}},
	} {
		p, err := parsePattern(c.pattern)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := p.read(c.key, name{}); err != nil || got != c.want || p.glob != c.glob || p.write(got) != c.key {
			t.Errorf("%s: %+v, %v, glob %s, written %s", c.pattern, got, err, p.glob, p.write(got))
		}
	}
}
