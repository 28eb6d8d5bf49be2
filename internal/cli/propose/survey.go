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
	events  []*event
	columns map[string]*column // by path in lower case, as the decoder matches names in any
	values  int                // in all columns
}

type event struct {
	topic  string
	millis int64 // its record's time
}

// column is a path, with the value of each event that has one.
type column struct {
	path   string
	label  string  // see labelOf
	parent *column // nil at the top
	values map[*event]value
	// holdsObjects says that some value is an array of objects.
	holdsObjects bool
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
func newSurvey(opened []record, eventsAt string) *survey {
	s := &survey{columns: map[string]*column{}}
	for _, r := range opened {
		for _, outer := range r.objects {
			batch, isBatch := objectsAt(outer, eventsAt)
			if !isBatch {
				s.addEvent(r, outer)
			}
			for _, inner := range batch {
				s.addEvent(r, inner, outer)
			}
		}
	}
	s.dropMaps()
	return s
}

// objectsAt returns the objects in the array at a path. It reports whether there is such an array.
func objectsAt(outer object, path string) (objects []object, found bool) {
	var at any = outer
	for _, step := range spelling.Path(path) {
		at = asObject(at)[step]
	}
	objects, found = asObjects(at)
	return objects, found && path != ""
}

// asObjects returns the objects in an array, which may be in a string. It reports whether v is an array.
func asObjects(v any) (objects []object, isArray bool) {
	if text, isText := v.(string); isText && strings.HasPrefix(text, "[") {
		objects = objectsIn([]byte(text))
		return objects, objects != nil
	}
	items, isArray := v.([]any)
	for _, item := range items {
		if o, isObject := item.(object); isObject {
			objects = append(objects, o)
		}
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
func (s *survey) addEvent(r record, objects ...object) {
	if len(s.events) == MostEvents || s.values > mostValues {
		return
	}
	e := &event{topic: r.Topic, millis: r.Time}
	s.events = append(s.events, e)
	for _, o := range objects {
		s.addMembers(e, nil, o)
	}
	if format.IsText(r.Key) {
		s.add(e, nil, spelling.KeyPath, string(r.Key))
	}
	for name, content := range wire.Headers(r.Headers) {
		if step, ok := stepFor(string(name)); ok && format.IsText(content) {
			s.add(e, nil, spelling.HeaderPrefix+step, string(content))
		}
	}
}

func (s *survey) addMembers(e *event, parent *column, o object) {
	if len(o) > mostNames {
		return
	}
	for _, name := range slices.Sorted(maps.Keys(o)) {
		if step, ok := stepFor(name); ok && spelling.InValue(step) {
			s.add(e, parent, step, o[name])
		}
	}
}

// stepFor spells a name as a step of a path. It reports whether that can be done, and the name may be printed.
func stepFor(name string) (step string, ok bool) {
	ok = name != "" && utf8.ValidString(name) && !strings.Contains(name, "\x00") && !strings.HasSuffix(name, `\`)
	return strings.ReplaceAll(name, ".", `\.`), ok && !dataName.MatchString(name)
}

func (s *survey) add(e *event, parent *column, step string, v any) {
	path := step
	if parent != nil {
		path = parent.path + "." + step
	}
	if v == nil || v == "" || v == json.Number(format.UnsetInJSON) || len(path) > mostPathBytes {
		return
	}
	c := s.column(path)
	if c == nil && len(s.columns) == mostColumns {
		return
	}
	if c == nil {
		c = &column{path: path, label: labelOf(path), parent: parent, values: map[*event]value{}}
		s.columns[strings.ToLower(path)] = c
	}
	if objects, _ := asObjects(v); objects != nil {
		c.holdsObjects = true
	}
	if o := asObject(v); o != nil {
		s.addMembers(e, c, o)
		v = o
	}
	if _, has := c.values[e]; !has {
		c.values[e] = valueOf(v)
		s.values++
	}
}

func valueOf(v any) value {
	switch v := v.(type) {
	case string:
		return value{v, format.String}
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
