package erasure

import (
	"fmt"
	"testing"

	"github.com/headcount/headcount/internal/metric"
	"github.com/headcount/headcount/internal/metric/cell"
)

func TestWhatIsLeftOfAnEventWithAnErasedID(t *testing.T) {
	s := setOf(&Scope{Short: true, Layout: layout}, "7")
	user, item := metric.Field{Paths: []string{"user"}}, metric.Field{Paths: []string{"item"}}
	byBoth := []metric.Dimension{{Field: item}, {Field: user}}
	for _, c := range []struct {
		m        metric.Definition
		position int64
		want     string // key, whether the member is a token, and the cell's values
	}{
		{metric.Definition{Kind: "zset", Key: user, Member: item, By: byBoth}, 9, `"" false ["7" "(erased)"]`},
		{metric.Definition{Kind: "hll", Key: item, Member: user, By: byBoth}, 9, `"7" true ["7" "(erased)"]`},
		{metric.Definition{Kind: "hll", Key: user, Member: user, By: byBoth}, 10, `"7" false ["7" "7"]`},
		{metric.Definition{Kind: "set", Key: item, Member: user}, 9, "nothing"},
		{metric.Definition{Kind: "set", Key: user, Member: item}, 9, "nothing"},
		{metric.Definition{Kind: "list", Key: item, Member: item, Author: user}, 9, "nothing"},
	} {
		id := []byte("7")
		shared := &cell.Labelled{Values: [][]byte{id, id}}
		e := metric.Event{Key: id, Member: id, Cell: shared}
		if c.m.Author.Paths != nil {
			e.Author = id
		}
		got := "nothing"
		if s.Mask(&c.m, &e, Place{Source: 1, Position: c.position}) {
			got = fmt.Sprintf("%q %t %q", e.Key, e.Token != nil, e.Cell.Values)
		}
		if got != c.want || string(shared.Values[1]) != "7" {
			t.Errorf("a %s at %d: got %s, want %s; other metrics see %q", c.m.Kind, c.position, got, c.want, shared.Values)
		}
	}
}
