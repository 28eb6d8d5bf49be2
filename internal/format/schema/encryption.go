package schema

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/headcount/headcount/internal/format"
)

// Encryption is what a schema's rules have its producers encrypt. The same text then differs from one record to the next.
type Encryption struct {
	Payload  bool     `json:"payload,omitempty"`   // all of a record
	AllTexts bool     `json:"all_texts,omitempty"` // every field of text or bytes
	Tags     []string `json:"tags,omitempty"`      // those with one of these tags
	Names    []string `json:"names,omitempty"`     // and those whose full name fits one of these patterns
}

// In a pattern, only ** goes past a dot.
var wildcards = strings.NewReplacer(`\*\*\.\*`, `.*`, `\*\*`, `.*`, `\*`, `[^.]*`, `\?`, `[^.]`)

func (e *Encryption) covers(field format.Tagged) bool {
	isTagged := func(tag string) bool { return slices.Contains(field.Tags, tag) }
	fits := func(pattern string) bool {
		fits, _ := regexp.MatchString("^"+wildcards.Replace(regexp.QuoteMeta(pattern))+"$", field.FullName) // it is quoted
		return fits
	}
	return e.AllTexts || isTagged(anyTag) || slices.ContainsFunc(e.Tags, isTagged) || slices.ContainsFunc(e.Names, fits)
}

// Encrypts reports whether its rules may have any part of a record encrypted. It takes a nil Compiled too.
func (c *Compiled) Encrypts() bool { return c != nil && c.encryption != nil }

// CheckPlain returns an error that names the first of some paths that is encrypted, in the records for which Open gave s.
// An empty path stands for all of a record.
func (c *Compiled) CheckPlain(s format.Schema, paths []format.Path) error {
	if !c.Encrypts() {
		return nil
	}
	if c.encryption.Payload {
		return fmt.Errorf("schema %v has all of a record encrypted", c.name)
	}
	fields, isBinary := s.(format.Tagger)
	if !isBinary {
		fields = c.asJSON
	}
	for _, path := range paths {
		switch {
		case fields == nil || !slices.ContainsFunc(fields.Texts(path), c.encryption.covers):
		case len(path) == 0:
			return fmt.Errorf("schema %v has fields encrypted", c.name)
		default:
			return fmt.Errorf("schema %v has the field %s encrypted", c.name, strings.Join(path, "."))
		}
	}
	return nil
}
