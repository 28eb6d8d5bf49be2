package avro

import "encoding/json"

// defaultMark is the property that stands for a field's default where withoutDefaults has removed it.
const defaultMark = "headcount.hasDefault"

// withoutDefaults returns a schema that reads the same records. The library checks and expands every default as it parses,
// which refuses schemas that registries accept, and takes exponential time if defaults lead to other defaults.
func withoutDefaults(text string) string {
	var tree any
	if err := json.Unmarshal([]byte(text), &tree); err != nil {
		return text // The library will say what is wrong.
	}
	markDefaults(tree)
	marked, err := json.Marshal(tree)
	if err != nil {
		return text
	}
	return string(marked)
}

func markDefaults(tree any) {
	switch tree := tree.(type) {
	case []any:
		for _, child := range tree {
			markDefaults(child)
		}
	case map[string]any:
		fields, _ := tree["fields"].([]any)
		for _, f := range fields {
			properties, _ := f.(map[string]any)
			if _, has := properties["default"]; has {
				delete(properties, "default")
				properties[defaultMark] = true
			}
		}
		for _, child := range tree {
			markDefaults(child)
		}
	}
}
