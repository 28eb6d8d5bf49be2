package schemaconn

import (
	"slices"
	"strings"

	"github.com/headcount/headcount/internal/format/schema"
)

// contract is what a registry keeps beside a schema's text.
type contract struct {
	Metadata struct {
		Tags map[string][]string // by a pattern for fields' full names
	}
	RuleSet struct{ DomainRules, EncodingRules []rule }
}

type rule struct {
	Type, Mode string
	Tags       []string // with none, it is for every field
	Disabled   bool
}

// encryption returns nil if no rule has a producer encrypt.
func (c *contract) encryption() *schema.Encryption {
	var e schema.Encryption
	for _, r := range slices.Concat(c.RuleSet.DomainRules, c.RuleSet.EncodingRules) {
		switch {
		case r.Disabled, strings.EqualFold(r.Mode, "READ"):
		case strings.EqualFold(r.Type, "ENCRYPT_PAYLOAD"):
			e.Payload = true
		case strings.EqualFold(r.Type, "ENCRYPT"):
			e.AllTexts = e.AllTexts || len(r.Tags) == 0
			e.Tags = append(e.Tags, r.Tags...)
		}
	}
	if !e.Payload && !e.AllTexts && len(e.Tags) == 0 {
		return nil
	}
	for pattern, tags := range c.Metadata.Tags {
		if slices.ContainsFunc(tags, func(tag string) bool { return slices.Contains(e.Tags, tag) }) {
			e.Names = append(e.Names, pattern)
		}
	}
	slices.Sort(e.Names)
	return &e
}
