package propose

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/headcount/headcount/internal/format"
	"github.com/headcount/headcount/internal/format/decimal"
	"github.com/headcount/headcount/internal/format/wire"
	"github.com/headcount/headcount/internal/spelling"
)

// A survey passes over what lies beyond these, such as the entries of a large map.
const (
	mostColumns   = 2000
	mostValues    = 500_000
	mostNames     = 200 // of one object
	mostPathBytes = 200
)

// survey is what the events of a sample have at each path.
type survey struct {
	events    []*event
	columns   map[string]*column // by path in lower case, as the decoder matches names in any
	values    int                // in all columns
	spellings map[string]string  // of the paths that have escapes
}

type event struct {
	topic  string
	millis int64 // its record's time
}

// column is a path, with the value of each event that has one.
type column struct {
	path   string
	step   string  // the last of its path
	label  string  // see labelOf
	parent *column // nil at the top
	values map[*event]value
	// holdsObjects says that some value is an array of objects.
	holdsObjects bool
	// sought is the expression that finds its pair, if it is in an array of them. Its ways lead on from there.
	sought string
	ways   []string
}

// cell is an event's value in some column.
type cell struct {
	*event
	value
}

type value struct {
	text string // empty for an array or an object, unless that may be a time
	kind format.Type
}

// newSurvey finds the events as the decoder would with the setting events_at, which may be empty.
func newSurvey(opened []record, at string) *survey {
	s := &survey{columns: map[string]*column{}, spellings: map[string]string{}}
	var steps []string
	if at != "" {
		steps = spelling.Path(at)
	}
	for _, r := range opened {
		for _, outer := range r.objects {
			events, found := eventsAt(nesting{outer}, steps)
			if !found {
				s.addEvent(r, nesting{outer})
			}
			for _, e := range events {
				s.addEvent(r, e)
			}
		}
	}
	s.dropMaps()
	return s
}

// asObjects returns the objects in an array and in those within it. Any of them may be in a string.
// It reports whether v is an array.
func asObjects(v any) (objects []object, isArray bool) {
	if text, isText := v.(string); isText && strings.HasPrefix(text, "[") {
		objects = objectsIn([]byte(text))
		return objects, objects != nil
	}
	items, isArray := v.([]any)
	for _, item := range items {
		if o := asObject(item); o != nil {
			objects = append(objects, o)
		}
		inner, _ := asObjects(item)
		objects = append(objects, inner...)
	}
	return objects, isArray
}

// asObject also goes into a string that holds JSON, as a path does. It returns nil for anything else.
func asObject(v any) object {
	if text, isText := v.(string); isText && format.MayHoldObject([]byte(text)) {
		if objects := objectsIn([]byte(text)); len(objects) == 1 {
			return objects[0]
		}
	}
	o, _ := v.(object)
	return o
}

// addEvent takes each path's value from the first object that has it.
func (s *survey) addEvent(r record, objects nesting) {
	if len(s.events) == MostEvents || s.values > mostValues {
		return
	}
	e := &event{topic: r.Topic, millis: r.Time}
	s.events = append(s.events, e)
	for _, o := range objects {
		s.addMembers(e, nil, "", o)
	}
	if format.IsText(r.Key) {
		s.add(e, nil, "", spelling.KeyPath, string(r.Key))
	}
	for name, content := range wire.Headers(r.Headers) {
		if step, ok := stepFor(string(name)); ok && format.IsText(content) {
			s.add(e, nil, "", spelling.HeaderPrefix+step, string(content))
		}
	}
}

func (s *survey) addMembers(e *event, parent *column, within string, o object) {
	if len(o) > mostNames {
		return
	}
	for _, name := range slices.Sorted(maps.Keys(o)) {
		if step, ok := stepFor(name); ok && spelling.InValue(step) {
			s.add(e, parent, within, step, o[name])
		}
	}
}

// stepFor spells a name as a step of a path. It reports whether that can be done, and the name may be printed.
func stepFor(name string) (step string, ok bool) {
	ok = name != "" && utf8.ValidString(name) && !strings.Contains(name, "\x00") && !strings.HasSuffix(name, `\`)
	return strings.ReplaceAll(name, ".", `\.`), ok && !dataName.MatchString(name)
}

// add takes the path of what holds the value, with every dot of a name escaped. It is empty at the top.
func (s *survey) add(e *event, parent *column, within, step string, v any) {
	exact := step
	if parent != nil {
		exact = within + "." + step
	}
	if isNothing(v) || len(exact) > mostPathBytes {
		return
	}
	c := s.columnFor(s.spell(exact), parent, step)
	if c == nil || c.sought != "" {
		return
	}
	if objects, _ := asObjects(v); objects != nil {
		c.holdsObjects = true
		s.addPairs(e, c, objects)
	}
	if o := asObject(v); o != nil {
		s.addMembers(e, c, exact, o)
		v = o
	}
	s.set(c, e, v)
}

func isNothing(v any) bool {
	text, isText := v.(string)
	return v == nil || isText && spelling.Tidy(text) == "" || v == json.Number(format.UnsetInJSON)
}

// spell leaves out a path's escapes wherever the decoder finds it without them. So user.id is one column, nested or not.
func (s *survey) spell(exact string) string {
	if !strings.Contains(exact, `\.`) {
		return exact
	}
	if s.spellings[exact] == "" {
		s.spellings[exact] = exact
		plain := strings.ReplaceAll(exact, `\.`, ".")
		if !slices.Contains(spelling.Path(plain), "") && slices.Contains(spelling.Groupings(plain), exact) {
			s.spellings[exact] = plain
		}
	}
	return s.spellings[exact]
}

// columnFor makes the column if it is new. It returns nil if there are too many.
func (s *survey) columnFor(path string, parent *column, step string) *column {
	c := s.column(path)
	if c == nil && len(s.columns) < mostColumns {
		c = &column{path: path, step: step, label: labelOf(path), parent: parent, values: map[*event]value{}}
		s.columns[strings.ToLower(path)] = c
	}
	return c
}

// set keeps an event's first value.
func (s *survey) set(c *column, e *event, v any) {
	if _, has := c.values[e]; !has {
		c.values[e] = valueOf(v)
		s.values++
	}
}

func valueOf(v any) value {
	switch v := v.(type) {
	case string:
		return value{spelling.Tidy(v), format.String}
	case json.Number:
		if _, whole := decimal.Whole([]byte(v)); whole || !strings.ContainsAny(string(v), ".eE") {
			return value{string(v), format.Integer}
		}
		return value{string(v), format.Fraction}
	case []any:
		return value{timeInParts(v, v), format.Array}
	case object:
		return value{timeInParts(v, slices.Collect(maps.Values(v))), format.Object}
	}
	return value{kind: format.Boolean}
}

// timeInParts returns the JSON of an array or an object whose parts are a few numbers.
func timeInParts(whole any, parts []any) string {
	const mostParts = 7
	isOther := func(part any) bool {
		_, isNumber := part.(json.Number)
		return !isNumber
	}
	if len(parts) > mostParts || slices.ContainsFunc(parts, isOther) {
		return ""
	}
	text, _ := json.Marshal(whole)
	return string(text)
}
