package erasure

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/headcount/headcount/internal/format/decimal"
	jsonformat "github.com/headcount/headcount/internal/format/json"
	"github.com/headcount/headcount/internal/spelling"
)

// record is a dead letter that parses. Some metric could not read it, so it is read loosely: a path leads through arrays,
// and through strings that hold JSON.
type record struct {
	value    any
	envelope map[string]any
}

// parse returns nil unless the event's value is a JSON object or array, or a JSON string that holds one.
func parse(in event) *record {
	value, ok := container(in.value)
	if !ok {
		return nil
	}
	envelope := map[string]any{spelling.KeyPath: string(in.key), spelling.TopicPath: in.topic}
	for _, header := range in.headers {
		envelope[spelling.HeaderPrefix+header.Name] = string(header.Content)
	}
	return &record{value, envelope}
}

func container(text []byte) (value any, ok bool) {
	text = bytes.TrimSpace(bytes.TrimPrefix(text, []byte("\ufeff")))
	if held := jsonformat.Unquote(text); held != nil {
		text = held
	}
	if len(text) == 0 || text[0] != '{' && text[0] != '[' || !json.Valid(text) {
		return nil, false
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	return value, decoder.Decode(&value) == nil
}

// children returns what is directly inside a value, in an order that is the same for every reader.
func children(value any) (inner []any) {
	switch value := value.(type) {
	case []any:
		return value
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(value)) {
			inner = append(inner, value[name])
		}
	case string:
		if held, ok := container([]byte(value)); ok {
			return []any{held}
		}
	}
	return inner
}

// whose is what an event, with the levels around it, says of its owner.
type whose struct {
	sites   []string // for each path of the site, the nearest value
	hasUser bool
}

func (w whose) site() string { return cmp.Or(w.sites...) }

// ownerSearch goes down through the levels of a record to its events, looking for one user.
type ownerSearch struct {
	Layout
	id      string
	hasWord func(text, id string) bool
	found   []whose
}

// events tells of each event whether a user's field has an id. A record that has no events at the layout's path is one itself.
func (r *record) events(in Layout, id string, hasWord func(text, id string) bool) []whose {
	s := &ownerSearch{Layout: in, id: id, hasWord: hasWord}
	outside := s.read(r.envelope, whose{sites: make([]string, len(in.Site))}, false)
	var steps []string
	if in.EventsAt != "" {
		steps = spelling.Path(in.EventsAt)
	}
	s.descend(r.value, steps, outside)
	if s.found == nil {
		return []whose{outside}
	}
	return s.found
}

func (s *ownerSearch) descend(value any, steps []string, around whose) {
	object, isObject := value.(map[string]any)
	if !isObject {
		for _, inner := range children(value) {
			s.descend(inner, steps, around)
		}
		return
	}
	here, before := s.read(object, around, true), len(s.found)
	follow(object, steps, func(inner any, rest []string) { s.descend(inner, rest, here) })
	if len(s.found) == before {
		s.found = append(s.found, here)
	}
}

// read adds one level to what those around it say. That is a part of the record's value, or else its envelope.
func (s *ownerSearch) read(level map[string]any, around whose, inValue bool) whose {
	values := func(paths ...string) (texts []string) {
		for _, path := range paths {
			if spelling.InValue(path) == inValue {
				texts = appendAt(texts, level, spelling.Path(path))
			}
		}
		return slices.DeleteFunc(texts, func(text string) bool { return slices.Contains(s.Missing, strings.ToLower(text)) })
	}
	here := whose{sites: slices.Clone(around.sites)}
	for i, path := range s.Site {
		here.sites[i] = cmp.Or(cmp.Or(values(path)...), around.sites[i])
	}
	computesUser := func(input string) bool { return s.hasWord(input, s.id) }
	here.hasUser = around.hasUser || slices.Contains(values(s.Users...), s.id) || slices.ContainsFunc(values(s.Inputs...), computesUser)
	return here
}

// follow passes on each value to which the first steps of a path lead, with the steps that are left. A name with dots takes several.
func follow(object map[string]any, steps []string, each func(inner any, rest []string)) {
	names := slices.Sorted(maps.Keys(object))
	for taken := 1; taken <= len(steps); taken++ {
		wanted := strings.Join(steps[:taken], ".")
		for _, name := range names {
			if strings.EqualFold(name, wanted) {
				each(object[name], steps[taken:])
			}
		}
	}
}

// appendAt appends the texts and numbers at or below a path.
func appendAt(texts []string, value any, steps []string) []string {
	if object, isObject := value.(map[string]any); isObject && len(steps) > 0 {
		follow(object, steps, func(inner any, rest []string) { texts = appendAt(texts, inner, rest) })
		return texts
	}
	if text := scalar(value); text != "" && len(steps) == 0 {
		texts = append(texts, text)
	}
	for _, inner := range children(value) {
		texts = appendAt(texts, inner, steps)
	}
	return texts
}

func scalar(value any) string {
	switch value := value.(type) {
	case string:
		return spelling.Tidy(value)
	case json.Number:
		if n, whole := decimal.Whole([]byte(value)); whole {
			return strconv.FormatInt(n, 10)
		}
		return value.String()
	}
	return ""
}
