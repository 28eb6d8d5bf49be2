package propose

import (
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/headcount/headcount/config"
)

// guesser makes settings of a survey. Each step reads what the earlier ones proposed, or the user gave.
type guesser struct {
	*survey
	cfg      *config.Config
	clocks   clocks
	example  example
	byTopic  map[string]topicType // of the topics that stand for a type
	constant string               // the type of all events, if they name none
	out      settings
}

func (g *guesser) guessAll() {
	g.surveyComputed()
	g.guessType()
	g.guessNames()
	g.guessTime()
	g.guessField(userRole, g.events, "the events")
	g.guessVisitor()
	g.guessPage()
	g.guessNeeded(itemRole, "the likes and comments", "like", "unlike", "comment")
	g.guessOptional(placeRole, "the check-ins", "check_in")
	g.guessNeeded(targetRole, "the follows", "follow", "unfollow")
	g.guessNeeded(commentRole, "the comments", "comment")
	g.guessOptional(textRole, "the comments", "comment")
	g.guessCount()
	g.checkExamplesID()
	g.addExample()
	g.guessURLs()
	g.guessSite()
	g.guessEventID()
	g.guessMissing()
	g.addSought()
}

// propose words a choice. Among names the events that it was made for.
func (g *guesser) propose(r role, events []*event, among string, made choice) {
	key := "fields." + r.field
	if len(made.paths) == 0 {
		g.proposeNone(r, events, made.others)
		return
	}
	why := fmt.Sprintf("%s, in %s of %s.", r.what, percent(len(g.having(events, made.paths...)), len(events)), among)
	if len(made.paths) > 1 {
		why += " The first path that is present wins."
	}
	if len(made.others) > 0 {
		why += " Passed over: " + strings.Join(flowItems(made.others), ", ") + "."
	}
	g.out.guess(key, made.paths, why)
}

func (g *guesser) proposeNone(r role, events []*event, candidates []string) {
	shown, why := []string{"PATH"}, r.what+". No field looks like it."
	if len(candidates) > 0 {
		shown, why = candidates[:1], r.what+". It may be "+strings.Join(flowItems(candidates), ", or ")+"."
	}
	if r.field == typeRole.field {
		why += ` If the events are all of one type, write computed: {type: '"page_view"'}, with its name.`
	}
	if g.catches(events, r.field) {
		why += " Until you set it, the events' field " + r.field + " is taken."
	}
	g.out.cannotTell("fields."+r.field, shown, why)
}

func (g *guesser) guessField(r role, events []*event, among string) {
	if made := g.choose(r, events); !g.followsExample(r, events, made) {
		g.propose(r, events, among, made)
	}
}

// guessNeeded is for a field that only the events of some types have.
func (g *guesser) guessNeeded(r role, among string, types ...string) {
	if events := g.ofTypes(types...); len(events) > 0 {
		g.guessField(r, events, among)
	}
}

// guessOptional says nothing of a field that it does not find, unless the default path would find one.
func (g *guesser) guessOptional(r role, among string, types ...string) {
	if events := g.ofTypes(types...); len(g.choose(r, events).paths) > 0 || g.catches(events, r.field) {
		g.guessField(r, events, among)
	}
}

func (g *guesser) guessPage() {
	views, among := g.ofTypes(pageView), "the page views"
	if len(views) == 0 && g.constant != "" {
		return
	}
	if len(views) == 0 {
		views, among = g.events, "the events"
	}
	types := g.out.list("fields.type")
	isScreen := map[string]bool{}
	for name := range g.tally(views, types) {
		isScreen[name] = meaningOf(name).screen
	}
	pages := where(views, func(e *event) bool { return !isScreen[g.read(e, types).text] })
	screens := where(views, func(e *event) bool { return isScreen[g.read(e, types).text] })
	made := g.choose(pageRole, pages)
	if len(pages) == 0 || len(made.paths) > 0 {
		made.paths = joined(made.paths, g.screenPaths(screens))
	}
	if !g.followsExample(pageRole, views, made) {
		g.propose(pageRole, views, among, made)
	}
}

// screenPaths returns where an app's views have the screen's name.
func (g *guesser) screenPaths(screens []*event) []string {
	if given := g.out.list("fields.page"); given != nil {
		return where(given, func(path string) bool { return g.catches(screens, path) })
	}
	return g.choose(screenRole, screens).paths
}

func (g *guesser) guessURLs() {
	hosts, isUntidy := map[string]bool{}, false
	for page := range g.tally(g.events, g.out.list("fields.page")) {
		if address, err := url.Parse(page); err == nil && address.Host != "" {
			hosts[strings.TrimPrefix(strings.ToLower(address.Hostname()), "www.")] = true
		}
		isUntidy = isUntidy || fullURL.MatchString(page) || strings.HasPrefix(page, "/") && strings.ContainsAny(page, "?#")
	}
	if isUntidy {
		g.out.guess("urls.normalize", true, "a page is its path alone. If a query's parameter tells pages apart, add keep_query: [NAME].")
	}
	if len(hosts) > 1 {
		g.out.offer("urls.keep_host", true,
			fmt.Sprintf("The pages are on %d hosts. This keeps one host's pages apart from another's.", len(hosts)))
	}
}

// guessMissing looks for the placeholders that would pass for a user, or have a time rejected. The decoder knows the others in ids.
func (g *guesser) guessMissing() {
	found := map[string]bool{}
	for key, isNeeded := range map[string]func(value) bool{
		"fields.user": value.isChosenWord, "fields.visitor": value.isChosenWord, "dedupe.id": value.isChosenWord,
		"fields.ts": value.isPlaceholder,
	} {
		for _, path := range where(g.out.list(key), func(path string) bool { return g.column(path) != nil }) {
			for _, v := range where(slices.Collect(maps.Values(g.column(path).values)), isNeeded) {
				found[strings.ToLower(v.text)] = true
			}
		}
	}
	users := g.tally(g.events, g.out.list("fields.user"))
	nobodies := where(nobodies, func(id string) bool { return users[id] >= enough && 10*users[id] > len(g.events) })
	const why = "these values stand for none, so the field's next path is tried."
	doubt := fmt.Sprintf("whether the user %s, who has over a tenth of the events, stands for nobody.", strings.Join(nobodies, " or "))
	switch placeholders := slices.Sorted(maps.Keys(found)); {
	case len(placeholders) > 0 && len(nobodies) > 0:
		g.out.guess("missing", placeholders, why+" CANNOT TELL: "+doubt+" If so, add it.")
	case len(placeholders) > 0:
		g.out.guess("missing", placeholders, why)
	case len(nobodies) > 0:
		g.out.cannotTell("missing", nobodies, doubt)
	}
}
