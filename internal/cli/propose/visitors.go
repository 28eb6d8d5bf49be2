package propose

import (
	"slices"
	"strings"
)

// visitorKeys are the settings that have visitors counted by a field of their own.
var visitorKeys = []string{"fields.visitor", "metrics.visitors.member", "metrics.visitors.optional", "erase.fields"}

// anonymousRole is an id that a browser or an app keeps through a login.
var anonymousRole = role{
	not:   userRole.not,
	signs: []sign{{label: anonymousLabel, fits: areIDs}, {label: deviceLabel, fits: areIDs}},
}

// guessVisitor has visitors counted by their anonymous ids, as fields.user makes two of one who logs in.
func (g *guesser) guessVisitor() {
	users := g.out.list("fields.user")
	isSettled := slices.ContainsFunc(visitorKeys[:3], g.cfg.Given)
	if !isSettled && g.example.isWhole() && slices.Equal(users, listOf(g.example.settings["fields.user"])) {
		return
	}
	for _, key := range visitorKeys {
		delete(g.example.settings, key)
	}
	paths := joined(g.anonymousPaths(users), users)
	if isSettled || slices.Equal(paths, users) {
		return
	}
	g.out.guess("fields.visitor", paths, "the anonymous id comes first, so that a visitor who logs in counts once.")
	g.out.add(setting{key: "metrics.visitors.member", value: "visitor"})
	g.out.add(setting{key: "metrics.visitors.optional", value: []string{"visitor"}})
	g.out.add(setting{key: "erase.fields", value: []string{"user", "target", "visitor"}})
}

// anonymousPaths is empty for a site on which everyone is logged in, as there the user's id also joins a person's devices.
func (g *guesser) anonymousPaths(users []string) (paths []string) {
	const manyViews = 100
	views := g.ofTypes(pageView)
	for _, c := range g.candidates(anonymousRole, views) {
		isAnonymous := func(one cell) bool {
			user := g.read(one.event, users).text
			return strings.HasSuffix(user, one.text) || slices.Contains(nobodies, user) // Mixpanel puts $device: before the id
		}
		mayBeUnseen := len(views) < manyViews && slices.Contains(users, c.path)
		if !c.weak && len(paths) < mostPaths && g.lasts(c, users) && (mayBeUnseen || slices.ContainsFunc(c.cells, isAnonymous)) {
			paths = append(paths, c.path)
		}
	}
	return paths
}

// lasts reports whether those who are logged in keep an anonymous id. Some servers make one up for each event.
func (g *guesser) lasts(c candidate, users []string) bool {
	const mostDevices = 2 // of the average user
	people, ids := map[string]bool{}, map[string]bool{}
	for _, one := range c.cells {
		if user := g.read(one.event, users).text; !strings.HasSuffix(user, one.text) && !slices.Contains(nobodies, user) {
			people[user], ids[one.text] = true, true
		}
	}
	return len(ids) < enough || len(ids) <= mostDevices*len(people)
}
