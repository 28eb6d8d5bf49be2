package format

// Tagger is a schema whose fields may have tags, by which a Schema Registry's rules choose those to encrypt.
type Tagger interface {
	// Texts lists the fields of text or bytes that a path ends at, leads into, or has inside the value at its end.
	// An array takes no step of the path, and letter case is ignored.
	Texts(Path) []Tagged
}

// Tagged is a field, with the tags that its schema's text gives it.
type Tagged struct {
	FullName string
	Tags     []string
}

// TagsIn returns the tags among the properties of a field, in a schema that is written in JSON.
func TagsIn(properties map[string]any) (tags []string) {
	listed, _ := properties["confluent:tags"].([]any)
	for _, each := range listed {
		if tag, isText := each.(string); isText {
			tags = append(tags, tag)
		}
	}
	return tags
}
