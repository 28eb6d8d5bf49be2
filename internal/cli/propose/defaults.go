package propose

import (
	"slices"
	"strconv"

	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/internal/format"
)

// catches reports whether a path finds anything in some event, be it only a placeholder.
// A field that is not set is read at its own name, so init must speak of each that catches.
func (s *survey) catches(events []*event, path string) bool {
	c := s.column(path)
	return c != nil && slices.ContainsFunc(events, func(e *event) bool { return c.values[e].kind != format.Absent })
}

// guessSite speaks up where the default path would do something unasked.
func (g *guesser) guessSite() {
	switch cells := g.cellsAt(g.events, []string{"site"}); {
	case !g.catches(g.events, "site"):
	case len(cells) > 0 && areIDs(cells):
		g.out.guess("fields.site", []string{"site"}, "each site has figures of its own, which `headcount query --site` asks for.")
	default:
		g.out.guess("fields.site", []string{config.NoPath("site")},
			"the events' field site is no name, and would have them rejected or set apart. No event has this one.")
	}
}

var areNumbers = mostly(func(c cell) bool {
	_, err := strconv.ParseFloat(c.text, 64)
	return err == nil
})

// guessCount speaks up where the default path, or the example's, would have a like add something other than 1.
func (g *guesser) guessCount() {
	const key = "fields.count"
	likes, paths := g.ofTypes("like", "unlike"), listOf(g.example.settings[key])
	isCaught := func(path string) bool { return g.catches(likes, path) }
	if !g.example.isWhole() && !slices.ContainsFunc(paths, isCaught) || paths == nil {
		paths = []string{"count"}
	}
	off := []string{config.NoPath("count")}
	const instead = " So each like adds 1, as no event has this one."
	switch cells := g.cellsAt(likes, paths); {
	case !slices.ContainsFunc(paths, isCaught):
	case len(cells) == 0 || !areNumbers(cells):
		g.out.guess(key, off, "the likes' count is no number, and would have them rejected."+instead)
	case g.areRunningTotals(cells):
		g.out.guess(key, off, "the likes' count looks like the item's total so far, which must not be added up."+
			instead+" If it is what a like adds, write "+flow(paths)+".")
	default:
		g.out.guess(key, paths, "each like adds this number to its item's score, in place of 1. "+
			"If it is something else, such as the total so far, write "+flow(off)+".")
	}
}
