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
}

// NewEvents spreads events over the days before March 2024.
func NewEvents(seed uint64, days, users, keys int) *Events {
	return &Events{days, users, keys, rand.New(rand.NewPCG(seed, 0))}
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
	case id%8 == 1:
		user = fmt.Sprint(uint64(id) << 31)
	case n(2) == 0:
		user = fmt.Sprintf(`"%d"`, id)
	default:
		user = fmt.Sprint(id)
	}
	head := fmt.Sprintf(`{"ts":%d,"site":"%s","user":%s,"type":`, ts, []string{"", "", "", "shop"}[n(4)], user)
	switch roll := n(1000); {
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
