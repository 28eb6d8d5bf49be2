package propose

import (
	"cmp"
	"regexp"
	"slices"
)

var (
	eventIDLabel = endsIn("(event|evt|message|msg|insert|hit|dedupe?|deduplication|idempotency) (id|uuid|guid|key)|eid")
	// vagueIDLabel may as well be the user's, the session's or the page's.
	vagueIDLabel = is("(ce )?(id|uuid|guid)")
	// A counter may start again in each producer or session, however unique it is in a sample.
	counter = regexp.MustCompile(`^-?\d{1,14}$`)
)

var eventIDRole = role{
	not:   mentions("before|parent|previous|original|source"),
	signs: []sign{{label: eventIDLabel, fits: areIDs}, {label: vagueIDLabel, fits: areIDs}},
}

const (
	dedupeEffect = "With it, an event that is sent twice counts once."
	idIsShared   = "different events of the sample share one"
)

func whetherID(doubt string) string {
	return "whether this is the event's id, as " + doubt + ". Set it only if no two events ever share one. " + dedupeEffect
}

// checkExamplesID holds the example's id against the sample, as a producer may fill a format's field in its own way.
func (g *guesser) checkExamplesID() {
	paths := listOf(g.example.settings["dedupe.id"])
	if len(g.having(g.events, paths...)) == 0 {
		return
	}
	c := g.column(paths[0]) // each example names one
	switch doubt := g.doubtOfID(candidate{column: c, cells: g.cellsAt(g.events, paths)}); doubt {
	case "":
	case idIsShared:
		g.out.cannotTell("dedupe.id", paths, whetherID(doubt))
	default:
		g.out.guess("dedupe.id", paths, "the event's id, where the example has it, though "+doubt+". "+dedupeEffect)
	}
}

// guessEventID asks more than any other guess, as a wrong id would have events dropped.
func (g *guesser) guessEventID() {
	var firstDoubt string
	all := where(g.candidates(eventIDRole, g.events), func(c candidate) bool { return !c.weak })
	for _, c := range all {
		doubt := g.doubtOfID(c)
		if doubt == "" {
			share := percent(len(c.cells), len(g.events))
			g.out.guess("dedupe.id", []string{c.path}, "the event's id, in "+share+" of the events. "+dedupeEffect)
			return
		}
		firstDoubt = cmp.Or(firstDoubt, doubt)
	}
	if len(all) == 0 {
		g.out.offer("dedupe.id", []string{"PATH"}, "No field looks like an event's id. "+dedupeEffect)
		return
	}
	g.out.offer("dedupe.id", []string{all[0].path}, "CANNOT TELL: "+whetherID(firstDoubt))
}

// doubtOfID says why a column may not be the event's id. It is empty if there is no such reason.
func (g *guesser) doubtOfID(c candidate) string {
	const manyIDs, longID = 100, 16
	first := map[string]*event{}
	for _, one := range c.cells {
		if earlier, seen := first[one.text]; !seen {
			first[one.text] = one.event
		} else if !g.areCopies(earlier, one.event) {
			return idIsShared
		}
	}
	hasCopies := len(first) < len(c.cells)
	isVague := !eventIDLabel.MatchString(c.label)
	switch {
	case 2*len(c.cells) < len(g.events):
		return "most events lack it"
	case len(first) < 2 || isVague && len(first) < manyIDs:
		return "the sample has too few"
	case slices.ContainsFunc(c.cells, func(one cell) bool { return counter.MatchString(one.text) }) && (isVague || !hasCopies):
		return "it is a counter, which may start again"
	case isVague && slices.ContainsFunc(c.cells, func(one cell) bool { return len(one.text) < longID }):
		return "it is too short to be random"
	case isVague && !g.variesForAUser(c):
		return "it may be the user's"
	}
	return ""
}

// areCopies allows for a time that was taken again when the event was sent again.
func (g *guesser) areCopies(a, b *event) bool {
	for _, field := range []string{"type", "user", "page", "item"} {
		if paths := g.out.list("fields." + field); g.read(a, paths) != g.read(b, paths) {
			return false
		}
	}
	paths := g.out.list("fields.ts")
	return g.clocks.agree(g.read(a, paths), g.read(b, paths))
}

func (g *guesser) variesForAUser(c candidate) bool {
	byUser := map[string]string{}
	for _, user := range g.cellsAt(g.having(g.events, c.path), g.out.list("fields.user")) {
		id := c.values[user.event].text
		if earlier, seen := byUser[user.text]; seen && earlier != id {
			return true
		}
		byUser[user.text] = id
	}
	return false
}
