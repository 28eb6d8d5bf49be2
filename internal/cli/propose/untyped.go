package propose

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/headcount/headcount/internal/spelling"
)

// pricedRole tells an order's line, which names an item too, from a like.
var pricedRole = role{signs: []sign{{label: mentions("price|quantity|qty|amount|revenue"), fits: areNumbers}}}

// shapes say, in order, what events with no type are taken for: by the fields that they have, and one that they lack.
var shapes = []struct {
	of, has string
	needs   []role
	lacks   role
}{
	{of: pageView, has: "a page", needs: []role{pageRole}},
	{of: "comment", has: "an item, an id and a text", needs: []role{itemRole, commentRole, textRole}},
	{of: "like", has: "an item", needs: []role{itemRole}, lacks: pricedRole},
	{of: "follow", has: "a user and a target", needs: []role{userRole, targetRole}},
	{of: "check_in", has: "a user", needs: []role{userRole}},
}

// topicType is what the events of a topic are taken for, if they do not say.
type topicType struct{ of, why string }

// topicsAsTypes gives a meaning to the topics in which many events have no type: by their names, or else by their fields.
func (g *guesser) topicsAsTypes(typePaths []string) map[string]topicType {
	byTopic := map[string]topicType{}
	for _, topic := range g.cfg.Kafka.Topics {
		events := where(g.events, func(e *event) bool { return e.topic == topic })
		untyped := where(events, func(e *event) bool { return !g.read(e, typePaths).isPresent() })
		if 5*len(untyped) <= len(events) {
			continue
		}
		if m := meaningOf(topic); m.of != "" {
			byTopic[topic] = topicType{m.of, "their topic's name says so"}
			continue
		}
		shape := g.shapeOf(untyped)
		isLeftOut := shape.of == pageView && len(namesOf(pageView, g.tally(events, typePaths), meaningOf)) == 0
		if isLeftOut || shape.of != "" && len(untyped) == len(events) {
			byTopic[topic] = shape
		}
	}
	return byTopic
}

// shapeOf returns the zero value for events that no default metric could count.
func (g *guesser) shapeOf(events []*event) topicType {
	have := func(r role) bool {
		paths := g.out.list("fields." + r.field)
		if paths == nil {
			paths = g.choose(r, events).paths
		}
		return 4*len(g.having(events, paths...)) >= 3*len(events)
	}
	lack := func(r role) bool { return !have(r) }
	for _, shape := range shapes {
		if !slices.ContainsFunc(shape.needs, lack) && lack(shape.lacks) {
			return topicType{shape.of, "they have " + shape.has}
		}
	}
	return topicType{}
}

// guessUntyped gives the events one type if it can, and else has their topics' names stand for types.
func (g *guesser) guessUntyped(typePaths []string, byTopic map[string]topicType) {
	const orElse = " If they are not all of one type, name the field that tells them apart."
	first := byTopic[slices.Min(slices.Collect(maps.Keys(byTopic)))]
	// A topic that the sample lacks may hold anything.
	isOther := func(topic string) bool { return byTopic[topic].of != first.of }
	if len(typePaths) > 0 || g.cfg.Given("fields.type") || slices.ContainsFunc(g.cfg.Kafka.Topics, isOther) {
		g.byTopic = byTopic
		untyped := percent(len(g.events)-len(g.having(g.events, typePaths...)), len(g.events))
		g.out.guess("fields.type", append(typePaths, spelling.TopicPath),
			fmt.Sprintf("%s of the events seem to have no type, so their topic's name stands for one.%s", untyped, orElse))
		return
	}
	g.constant = first.of
	g.addComputed("type", strconv.Quote(first.of))
	g.out.add(setting{key: "fields.type", value: []string{"type"}})
	g.out.guess("computed.type", strconv.Quote(first.of),
		fmt.Sprintf("the events seem to have no type. Each is taken for a %s, as %s.%s", first.of, first.why, orElse))
}
