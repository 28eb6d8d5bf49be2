package config

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
)

// blank is a key to which a file gives no value. Viper would drop it in silence.
type blank struct {
	key  string
	line int
	// mayBeCutOff says that it stands bare between braces.
	// YAML makes such a key of {password:x}, and of what follows a comma in a password.
	mayBeCutOff bool
}

// withoutSecret matches the keys that are plain words, in the sections that hold no secrets.
var withoutSecret = regexp.MustCompile(`^(metrics|fields|types|computed|ignore|site_timezones)(\.[\pL\pN_-]+)+$`)

// checkBlanks refuses a blank for which a default would stand in, and warns of one that changes nothing.
func (d *document) checkBlanks(blanks []blank, overrides map[string]any) error {
	var p problems
	defaults := Defaults()
	isSection := func(name string) bool {
		isWithin := func(key string) bool { return strings.HasPrefix(key, name+".") }
		return name == "ignore" || name == "computed" || slices.ContainsFunc(slices.Collect(maps.Keys(defaults)), isWithin)
	}
	for _, b := range blanks {
		usual, isKnown := defaults[b.key]
		section, _, _ := strings.Cut(b.key, ".")
		switch {
		case isSection(b.key): // whose entries are commented out
		case isKnown && isSetOutside(b.key, overrides):
		case isKnown && isNothing(usual):
			d.Warnings = append(d.Warnings, b.key+": it has no value, so it is not set")
		case isKnown:
			p.unless(false, "%s: it has no value; give it one, or remove it to have the default, %v", b.key, usual)
		case b.mayBeCutOff && !withoutSecret.MatchString(b.key):
			if !isSection(section) {
				section = "the file"
			}
			p.unless(false, "line %d: an unknown key in %s has no value; "+
				"look for a misspelling, a colon with no space after it, or a comma outside quotes", b.line, section)
		default:
			p.unless(false, "%s: it has no value; give it one, or remove it", b.key)
		}
	}
	return errors.Join(p...)
}

// warnOfBlankVariables does not refuse, as Compose and the like pass on a variable that is not set as an empty one.
func (d *document) warnOfBlankVariables(keys []string) {
	defaults := Defaults()
	for _, key := range slices.Sorted(slices.Values(keys)) {
		variable := envPrefix + envName(key)
		if value, isSet := os.LookupEnv(variable); isSet && value == "" && !isNothing(defaults[key]) {
			d.Warnings = append(d.Warnings, fmt.Sprintf("%s: the variable %s is empty, so it is passed over", key, variable))
		}
	}
}

// isSetOutside reports whether a flag or a variable gives a key's value.
func isSetOutside(key string, overrides map[string]any) bool {
	return overrides[key] != nil || os.Getenv(envPrefix+envName(key)) != ""
}

func isNothing(value any) bool {
	list, isList := value.([]any)
	return value == "" || isList && len(list) == 0
}
