package erasure

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/headcount/headcount/internal/format/decimal"
	"github.com/headcount/headcount/internal/spelling"
)

// record is a dead letter that parses. Some metric could not read it, so it is read loosely: a path leads through arrays,
// and through strings that hold JSON.
type record struct {
	value    any
	envelope map[string]any
}

// parse returns nil unless the event's value is a JSON object or array.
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

// values returns the texts and numbers at or below some paths, in the paths' order. An event's come before its wrapper's.
func (r *record) values(paths []string, in Layout) (texts []string) {
	for _, path := range paths {
		if !spelling.InValue(path) {
			texts = appendAt(texts, r.envelope, spelling.Path(path))
			continue
		}
		if in.EventsAt != "" {
			texts = appendAt(texts, r.value, spelling.Path(in.EventsAt+"."+path))
		}
		texts = appendAt(texts, r.value, spelling.Path(path))
	}
	return slices.DeleteFunc(texts, func(text string) bool { return slices.Contains(in.Missing, strings.ToLower(text)) })
}

func appendAt(texts []string, value any, steps []string) []string {
	object, isObject := value.(map[string]any)
	if isObject && len(steps) > 0 {
		for _, name := range slices.Sorted(maps.Keys(object)) {
			if strings.EqualFold(name, steps[0]) {
				texts = appendAt(texts, object[name], steps[1:])
			}
		}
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
		return strings.TrimSpace(value)
	case json.Number:
		if n, whole := decimal.Whole([]byte(value)); whole {
			return strconv.FormatInt(n, 10)
		}
		return value.String()
	}
	return ""
}
