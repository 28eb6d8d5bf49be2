package propose

import (
	"maps"
	"slices"
	"strings"

	"github.com/headcount/headcount/examples"
)

// example is a format that the project has settings for. The zero value stands for none.
type example struct {
	file, title string
	// marks has, for each mark of the format, the paths at which it may be. An event has them all.
	marks [][]string
	// calls, unless nil, are the values of its field type. They tell it from the formats that have only borrowed its fields.
	calls []string
	// envelope says that the format leaves the event's fields and types to its users, so the settings hold only where they fit.
	envelope bool

	settings map[string]any
}

var knownFormats = []example{
	{file: "snowplow.yaml", title: "Snowplow's enriched events", marks: [][]string{{"v_etl"}, {"collector_tstamp"}}},
	{file: "cloudevents.yaml", title: "CloudEvents", envelope: true, marks: [][]string{{"specversion", "header:ce_type"}}},
	{file: "connect.yaml", title: "Kafka Connect's JSON", envelope: true, marks: [][]string{{"schema"}, {"payload"}}},
	{file: "posthog.yaml", title: "PostHog's events", marks: [][]string{{"distinct_id"}, {"event", "data.event"},
		{"team_id", "token", "properties.$current_url", "properties.$pathname", "properties.$lib"}}},
	{file: "segment.yaml", title: "Segment's or RudderStack's events", marks: [][]string{{"type"}, {"anonymousId", "userId"},
		{"properties", "traits", "context.library", "context.page", "integrations"}},
		calls: []string{"page", "track", "identify", "screen", "group", "alias"}},
}

func (x example) load() example {
	text, _ := examples.Formats.ReadFile("formats/" + x.file) // the files are compiled in, and a test loads each
	x.settings, _ = parse(string(text))
	return x
}

// recognise returns the format that over half of the events have.
func recognise(s *survey) example {
	for _, x := range knownFormats {
		marked := s.events
		for _, paths := range x.marks {
			marked = s.having(marked, paths...)
		}
		if x.calls != nil {
			marked = where(marked, func(e *event) bool { return slices.Contains(x.calls, s.read(e, []string{"type"}).text) })
		}
		if 2*len(marked) > len(s.events) {
			return x.load()
		}
	}
	return example{}
}

// isWhole reports whether the example's settings hold even where the sample does not bear them out.
func (x example) isWhole() bool { return x.file != "" && !x.envelope }

// namesOf returns what the format calls a default type.
func (x example) namesOf(of string) []string {
	switch names := listOf(x.settings["types."+of]); {
	case !x.isWhole():
		return nil
	case names == nil && of == pageView:
		return []string{pageView}
	default:
		return names
	}
}

// followsExample takes the example's paths for a role, unless the guess is better.
func (g *guesser) followsExample(r role, events []*event, guessed choice) bool {
	key := "fields." + r.field
	paths := listOf(g.example.settings[key])
	covered := g.covered(events, paths)
	isOther := func(path string) bool { return !slices.Contains(paths, path) }
	switch {
	case paths == nil:
		return false
	case g.example.isWhole() && 2*covered >= g.covered(events, guessed.paths):
		g.out.add(setting{key: key, value: paths})
		return true
	case covered > 0 && !slices.ContainsFunc(guessed.paths, isOther):
		g.out.guess(key, paths, r.what+", where the example has it.")
		return true
	}
	return false
}

// covered counts the events that have a field of their own, and not by their topic or key.
func (g *guesser) covered(events []*event, paths []string) int {
	return len(g.having(events, where(paths, func(path string) bool { return !strings.HasPrefix(path, "kafka:") })...))
}

// addExample adds the example's settings for which nothing has been proposed.
func (g *guesser) addExample() {
	keys := slices.Sorted(maps.Keys(g.example.settings))
	for _, key := range keys {
		switch value := g.example.settings[key]; {
		case strings.HasPrefix(key, computedPrefix):
		case g.example.isWhole():
			g.out.add(setting{key: key, value: value})
		case strings.HasPrefix(key, "fields.") && g.covered(g.events, listOf(value)) > 0:
			g.out.guess(key, value, "where the example has it.")
		}
	}
	for _, key := range keys {
		if name, isComputed := strings.CutPrefix(key, computedPrefix); isComputed && g.out.reads(name) {
			g.out.add(setting{key: key, value: g.example.settings[key]})
		}
	}
}
