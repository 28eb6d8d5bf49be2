package propose

import (
	"cmp"
	"slices"
	"strconv"
	"time"
)

// largestIncrement is more than one event adds to an item's likes, even where a user may clap or tap many times.
const largestIncrement = 999

// tick is a like's number.
type tick struct {
	n      float64
	at     time.Time
	undoes bool
}

// areRunningTotals reports whether the likes' numbers are their items' totals so far, and not what each adds.
func (g *guesser) areRunningTotals(cells []cell) bool {
	large, byItem := 0, map[string][]tick{}
	items, times := g.out.list("fields.item"), g.out.list("fields.ts")
	isUnlike := map[*event]bool{}
	for _, e := range g.ofTypes("unlike") {
		isUnlike[e] = true
	}
	for _, c := range cells {
		t := tick{at: g.clocks.usual(g.read(c.event, times)), undoes: isUnlike[c.event]}
		if t.at.IsZero() {
			t.at = time.UnixMilli(c.millis)
		}
		t.n, _ = strconv.ParseFloat(c.text, 64)
		if t.n > largestIncrement {
			large++
		}
		item := g.read(c.event, items).text
		byItem[item] = append(byItem[item], t)
	}
	return 4*large >= len(cells) || areConsecutive(byItem) || keepRising(byItem)
}

// areConsecutive needs no order, which events of the same time do not have.
func areConsecutive(byItem map[string][]tick) bool {
	all, adjacent := 0, 0
	for _, ticks := range byItem {
		seen := map[float64]int{}
		for _, t := range ticks {
			seen[t.n]++
		}
		all += len(ticks)
		adjacent += len(where(ticks, func(t tick) bool { return seen[t.n] == 1 && seen[t.n-1]+seen[t.n+1] > 0 }))
	}
	return all >= enough && 4*adjacent >= 3*all
}

// keepRising allows for gaps and for unlikes. Increments fall as often as they rise, or stay the same.
func keepRising(byItem map[string][]tick) bool {
	steps := map[int]int{} // by direction
	for _, ticks := range byItem {
		slices.SortStableFunc(ticks, func(a, b tick) int { return a.at.Compare(b.at) })
		for i, t := range ticks[1:] {
			if before := ticks[i]; t.at.After(before.at) && !t.undoes {
				steps[cmp.Compare(t.n, before.n)]++
			}
		}
	}
	rises, stays, falls := steps[1], steps[0], steps[-1]
	return rises >= enough && rises >= stays && rises >= 9*falls
}
