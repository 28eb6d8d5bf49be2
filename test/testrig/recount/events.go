package recount

import (
	"fmt"
	"math/rand/v2"
	"time"
)

// Events is a seeded mix of every type and outcome, in no order of time.
type Events struct {
	Days, Users, Keys int
	Random            *rand.Rand
	Countries         bool // gives each event one, and some page views tags
	made              int
}

// NewEvents spreads events over the days before March 2024.
func NewEvents(seed uint64, days, users, keys int) *Events {
	return &Events{Days: days, Users: users, Keys: keys, Random: rand.New(rand.NewPCG(seed, 0))}
}

// Next returns a new record value.
func (g *Events) Next() []byte {
	n := g.Random.IntN
	ts := time.Date(2024, 3, 1, 0, 0, 0, 0, time.UTC).Unix() - 1 - int64(n(g.Days*86400))
	id, key := n(g.Users), n(1+n(g.Keys))
	var user string
	switch {
	case id%8 == 0:
		user = fmt.Sprintf(`"u-%x"`, id)
	case id%8 == 2 || id%8 == 3:
		user = fmt.Sprintf(`"%08x-0000-4000-8000-00000000000%c"`, id/2, "aA"[id%2])
	case id%8 == 1:
		user = fmt.Sprint(uint64(id) << 31)
	case n(2) == 0:
		user = fmt.Sprintf(`"%d"`, id)
	default:
		user = fmt.Sprint(id)
	}
	rest := fmt.Sprintf(`"site":"%s","user":%s,"type":`, []string{"", "", "", "shop"}[n(4)], user)
	if g.Countries {
		rest = fmt.Sprintf(`"country":%q,%s`, []string{"DE", "JP", "BR"}[id%3], rest)
	}
	head := fmt.Sprintf(`{"ts":%d,%s`, ts, rest)
	// These times do not tie, as the recount knows no partitions or offsets.
	g.made++
	timed := func(kinds ...string) []byte {
		return fmt.Appendf(nil, `{"ts":"%s",%s"%s"`,
			time.Unix(ts, int64(g.made%1e6)*1000).UTC().Format(time.RFC3339Nano), rest, kinds[n(len(kinds))])
	}
	switch roll := n(1000); {
	case roll < 50:
		return fmt.Appendf(timed("follow", "follow", "unfollow"), `,"target":%d}`, key%5)
	case roll < 80:
		return append(timed("online", "offline"), '}')
	case roll < 100:
		return fmt.Appendf(timed("comment"), `,"item":%d,"id":%d,"text":"no. %d"}`, key%5, n(g.Users), g.made)
	case roll < 200 && g.Countries:
		return fmt.Appendf(nil, `%s"page_view","page":"/p/%d","tags":["t%d","u%d"]}`, head, key, n(9), n(9))
	case roll < 600:
		return fmt.Appendf(nil, `%s"page_view","page":"/p/%d"}`, head, key)
	case roll < 800:
		return fmt.Appendf(nil, `%s"like","item":%d,"count":%d}`, head, key, 1+n(3))
	case roll < 880:
		return fmt.Appendf(nil, `%s"unlike","item":"%d"}`, head, key)
	case roll < 990:
		return fmt.Appendf(nil, `%s"check_in","place":"%s"}`, head, []string{"", "north", "south"}[n(3)])
	case roll < 996:
		return fmt.Appendf(nil, `%s"scroll"}`, head)
	case roll < 998:
		return fmt.Appendf(nil, `%s"like"}`, head)
	}
	return []byte(head)
}

// Take returns the next n values, and adds them to r.
func (g *Events) Take(n int, r *Recount) [][]byte {
	values := make([][]byte, n)
	for i := range values {
		values[i] = g.Next()
		r.Add(values[i])
	}
	return values
}
