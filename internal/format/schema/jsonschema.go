package schema

import (
	"encoding/json"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/headcount/headcount/internal/format"
)

const (
	// anyTag is given to a part of a JSON Schema that cannot be followed, so that it is never taken for plain.
	anyTag = "\x00"
	// mostVisits ends the search of a schema whose references branch without end.
	mostVisits = 100_000
)

// jsonSchema is read only for its tags. It has its own document under "", and its references under their names.
type jsonSchema map[string]any

func parseJSONSchema(t *Text) jsonSchema {
	documents := jsonSchema{}
	for _, r := range append(slices.Clone(t.References), format.Reference{Text: t.Source}) {
		var document any
		_ = json.Unmarshal([]byte(r.Text), &document) // nil cannot be followed
		documents[r.Name] = document
	}
	return documents
}

// Texts makes it a format.Tagger. A field's full name is its path, after a dollar sign.
func (j jsonSchema) Texts(path format.Path) []format.Tagged {
	search := jsonSearch{documents: j, following: map[reference]bool{}}
	search.visit(j[""], "", format.Tagged{FullName: "$"}, path)
	return search.found
}

type jsonSearch struct {
	documents jsonSchema
	found     []format.Tagged
	following map[reference]bool // as a schema may hold itself
	visits    int
}

type reference struct {
	document, pointer string
	stepsLeft         int
}

// visit takes a part of a document, and the field that it describes.
func (s *jsonSearch) visit(part any, document string, holder format.Tagged, path format.Path) {
	s.visits++
	if part == nil || s.visits > mostVisits {
		s.found = append(s.found, format.Tagged{Tags: []string{anyTag}})
		return
	}
	keywords, _ := part.(map[string]any)
	holder.Tags = slices.Concat(holder.Tags, format.TagsIn(keywords))
	if allowsText(keywords) {
		s.found = append(s.found, holder)
	}
	if target, refers := keywords["$ref"].(string); refers {
		s.follow(target, document, holder, path)
	}
	for _, keyword := range []string{"allOf", "anyOf", "oneOf", "then", "else", "items", "prefixItems"} {
		for _, inner := range asList(keywords[keyword]) {
			s.visit(inner, document, holder, path)
		}
	}
	if values := keywords["additionalProperties"]; values != nil && values != false {
		s.visit(values, document, holder, path.Rest())
	}
	properties, _ := keywords["properties"].(map[string]any)
	for name, inner := range properties {
		if rest, leads := path.Through(name); leads {
			s.visit(inner, document, format.Tagged{FullName: holder.FullName + "." + name}, rest)
		}
	}
}

func allowsText(keywords map[string]any) bool {
	if types := asList(keywords["type"]); types != nil {
		return slices.Contains(types, "string")
	}
	leadsOn := func(keyword string) bool { return keywords[keyword] != nil }
	return !slices.ContainsFunc([]string{"$ref", "allOf", "anyOf", "oneOf", "items", "properties"}, leadsOn)
}

func asList(value any) []any {
	if list, isList := value.([]any); isList || value == nil {
		return list
	}
	return []any{value}
}

func (s *jsonSearch) follow(target, from string, holder format.Tagged, path format.Path) {
	address, pointer, _ := strings.Cut(target, "#")
	document, part := s.documents.find(address, from)
	at := reference{document, pointer, len(path)}
	if s.following[at] {
		return
	}
	s.following[at] = true
	s.visit(pointTo(part, pointer), document, holder, path)
	delete(s.following, at)
}

// find returns the document that an address names, which may be relative to the name that the registry has for it.
func (j jsonSchema) find(address, from string) (name string, document any) {
	if address == "" {
		return from, j[from]
	}
	if j[address] != nil {
		return address, j[address]
	}
	for other := range j {
		if strings.HasSuffix(other, "/"+strings.TrimLeft(address, "./")) {
			name = max(name, other)
			document = j[name]
		}
	}
	return name, document
}

var pointerEscapes = strings.NewReplacer("~1", "/", "~0", "~")

// pointTo follows a JSON Pointer, and returns nil if that leads nowhere.
func pointTo(part any, pointer string) any {
	pointer, err := url.PathUnescape(pointer)
	steps := strings.Split(pointer, "/")
	if err != nil || steps[0] != "" {
		return nil
	}
	for _, step := range steps[1:] {
		object, _ := part.(map[string]any)
		list, _ := part.([]any)
		part = object[pointerEscapes.Replace(step)]
		if i, err := strconv.Atoi(step); err == nil && i >= 0 && i < len(list) {
			part = list[i]
		}
	}
	return part
}
