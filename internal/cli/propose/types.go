package propose

import (
	"maps"
	"regexp"
	"slices"

	"github.com/headcount/headcount/internal/format"
	"github.com/headcount/headcount/internal/spelling"
)

const pageView = "page_view"

// meaning is what producers call one of the default types.
type meaning struct {
	of    string
	names *regexp.Regexp
	// loose names may mean something else. They count only where no other name has the meaning, and only one of them is seen.
	loose bool
	// screen says that it is an app's view. That is no rival to a page's, and has a name in place of an address.
	screen bool
}

var meanings = []meaning{
	{of: pageView, names: endsIn("page (view|views|viewed|visit|visits|visited)|(view|viewed|visit|visited)( a)? page|pv")},
	{of: pageView, names: endsIn("screen (view|viewed)|viewed screen"), loose: true, screen: true},
	{of: pageView, names: is("(event )?(type )?screen"), loose: true, screen: true},
	{of: pageView, names: endsIn("(page|screen) (load|loaded|open|opened|hit|impression|shown|seen)"), loose: true},
	{of: pageView, names: endsIn("(load|loaded|open|opened|saw)( a)? page"), loose: true},
	{of: pageView, names: is("(event )?(type )?(page|views?|viewed|visits?|hits?|nav|navigate|navigation)"), loose: true},
	{of: "like", names: endsIn("like|likes|liked")},
	{of: "unlike", names: endsIn("unlike|unlikes|unliked")},
	{of: "check_in", names: endsIn("check(ed)? ins?")},
	{of: "follow", names: endsIn("follow|follows|followed")},
	{of: "unfollow", names: endsIn("unfollow|unfollows|unfollowed")},
	{of: "comment", names: endsIn("comment|commented|comment (created|posted|added)")},
}

var (
	version = regexp.MustCompile(`( v?\d+)+$`)
	undoing = mentions("un|remove|delete|undo|cancel|edit|end|leave|exit")
)

// meaningOf returns the zero value for a name that means nothing to the default metrics.
func meaningOf(name string) meaning {
	label := version.ReplaceAllString(words(name), "")
	i := slices.IndexFunc(meanings, func(m meaning) bool { return m.names.MatchString(label) })
	if i < 0 || undoing.MatchString(label) {
		return meaning{}
	}
	return meanings[i]
}

var (
	typeName = regexp.MustCompile(`^[^@/\d][^@]{0,99}$`)

	areNames = both(mostly(func(c cell) bool { return c.kind == format.String && typeName.MatchString(c.text) }), areFew)
	areCodes = both(mostly(func(c cell) bool { return c.isID() && len(c.text) <= 4 }), areFew)

	// typeLabel names a type for sure, and vagueTypeLabel if its values bear that out.
	typeLabel      = is("((event|evt|ev|hit|msg|message|ce|x event) )?type|(event|evt)( name| kind| action)?|action( name| type)?")
	vagueTypeLabel = is("kind|op|operation|verb|activity|what|e|t|ev|en|et")
)

func areFew(cells []cell) bool {
	const mostTypes = 500
	return len(cells) < enough || len(distinct(cells)) <= min(len(cells)/2, mostTypes)
}

// meaningsIn returns which types the cells name, and for each whether that is beyond doubt.
func meaningsIn(cells []cell) map[string]bool {
	found := map[string]bool{}
	for name := range distinct(cells) {
		if m := meaningOf(name); m.of != "" {
			found[m.of] = found[m.of] || !m.loose
		}
	}
	return found
}

var (
	haveMeaning = both(areNames, func(cells []cell) bool { return len(meaningsIn(cells)) > 0 })
	// speakForThemselves is for a column whose label says nothing.
	speakForThemselves = both(areNames, func(cells []cell) bool {
		found := meaningsIn(cells)
		return found[pageView] || len(found) > 1
	})
)

var action = is("click|clicked|scroll|purchase|sign up|log in|log out|add to cart|submit")

// nameActions reports whether some value says that its event is no page view.
func nameActions(cells []cell) bool {
	names := slices.Collect(maps.Keys(distinct(cells)))
	return slices.ContainsFunc(names, func(name string) bool { return action.MatchString(words(name)) })
}

var typeRole = role{
	field: "type", what: "the event's type",
	not: mentions("before|previous|schema|kafka key"),
	signs: []sign{
		// Where there are both, as in {"type": "track", "event": "Liked"}, the event says more.
		{label: is("(event|evt)( name)?"), fits: haveMeaning},
		{label: typeLabel, fits: haveMeaning},
		{label: vagueTypeLabel, fits: haveMeaning},
		{label: is("name"), fits: haveMeaning},
		{fits: speakForThemselves},
		{label: is("(event|evt)( name)?"), fits: areNames},
		{label: typeLabel, fits: areNames},
		{label: typeLabel, fits: areCodes},
		{label: vagueTypeLabel, fits: areNames, weak: true},
		{label: vagueTypeLabel, fits: areCodes, weak: true},
		{label: is(`\S+`), fits: both(areNames, nameActions), weak: true},
	},
}

// guessType falls back on the topics for events that say nothing of their type.
func (g *guesser) guessType() {
	made := g.choose(typeRole, g.events)
	if g.followsExample(typeRole, g.events, made) {
		return
	}
	doubtful := len(made.paths) == 0 && len(made.others) > 0
	switch byTopic := g.topicsAsTypes(made.paths); {
	case len(byTopic) == 0:
		g.propose(typeRole, g.events, "the events", made)
	case doubtful:
		made.others = append(made.others, spelling.TopicPath)
		g.propose(typeRole, g.events, "the events", made)
	default:
		g.guessUntyped(made.paths, byTopic)
	}
}

// namesOf returns the names among those seen that stand for a type.
func namesOf(of string, seen map[string]int, meaningOf func(string) meaning) []string {
	var sure, loose, screens []string
	for _, name := range slices.Sorted(maps.Keys(seen)) {
		switch m := meaningOf(name); {
		case m.of != of:
		case m.screen:
			screens = append(screens, name)
		case m.loose:
			loose = append(loose, name)
		default:
			sure = append(sure, name)
		}
	}
	isAnother := func(name string) bool { return fold(name) != fold(loose[0]) }
	switch {
	case len(sure) > 0:
		return append(sure, screens...)
	case slices.ContainsFunc(loose, isAnother):
		return nil
	}
	return append(loose, screens...)
}

func fold(name string) string { return string(spelling.Fold(nil, []byte(name))) }

// guessNames says what the producers call each of the default types.
func (g *guesser) guessNames() {
	seen := g.tally(g.events, g.out.list("fields.type"))
	meaningHere := func(name string) meaning {
		if t, isTopic := g.byTopic[name]; isTopic {
			return meaning{of: t.of}
		}
		if !typeName.MatchString(name) { // such as the page /judy/likes
			return meaning{}
		}
		m := meaningOf(name)
		if m.screen && len(g.screenPaths(g.named([]string{name}))) == 0 { // it would be rejected
			return meaning{}
		}
		return m
	}
	for _, m := range meanings {
		key := "types." + m.of
		names := namesOf(m.of, seen, meaningHere)
		usual := g.example.namesOf(m.of)
		switch {
		case g.constant != "":
			if m.of == g.constant {
				g.out.add(setting{key: key, value: names})
			}
		case len(g.named(usual)) > 0, len(usual) > 0 && len(names) == 0:
			g.out.add(setting{key: key, value: usual})
		case len(names) > 0:
			share := percent(len(g.named(names)), len(g.events))
			g.out.guess(key, slices.Concat(usual, names), "what your producers call this type, in "+share+" of the events.")
		case m.of == pageView && len(seen) == 0:
			g.out.cannotTell(key, []string{"NAME"}, "what a page view is called, until fields.type is known.")
		case m.of == pageView:
			g.out.cannotTell(key, []string{"NAME"}, "what a page view is called. The types are "+commonest(seen, len(g.events))+".")
		}
	}
}

// named returns the events whose type has one of the names.
func (g *guesser) named(names []string) []*event {
	paths, folded := g.out.list("fields.type"), map[string]bool{}
	for _, name := range names {
		folded[fold(name)] = true
	}
	return where(g.events, func(e *event) bool { return folded[fold(g.read(e, paths).text)] })
}

// ofTypes returns the events that the proposal takes for any of some default types.
func (g *guesser) ofTypes(types ...string) []*event {
	var names []string
	for _, name := range types {
		names = append(names, g.out.list("types."+name)...)
	}
	return g.named(names)
}
