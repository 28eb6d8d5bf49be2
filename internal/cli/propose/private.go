package propose

import (
	"maps"
	"regexp"
	"slices"
	"strings"
)

var (
	// dataName matches a name that is surely data: an e-mail address, a page, a number, an IP address or a random id.
	// A leading @, as in @timestamp, makes no address.
	dataName = regexp.MustCompile(`(?is).@|^/|^[\d.:+-]{3,}$|[\da-f]{16}|[\da-f]{8}-[\da-f]{4}-`)
	// dataInName matches a text that has a page, a URL or a long number in it.
	dataInName = regexp.MustCompile(`\W/|\d{4}`)
	typeCode   = regexp.MustCompile(`^\w{1,4}$`)
)

// printableTypes leaves out the stray values of a type's field, which may be about someone.
func printableTypes(counts map[string]int) map[string]int {
	isLonger := func(name string) bool { return !typeCode.MatchString(name) }
	if !slices.ContainsFunc(slices.Collect(maps.Keys(counts)), isLonger) {
		return counts
	}
	kept := maps.Clone(counts)
	maps.DeleteFunc(kept, func(name string, _ int) bool { return !typeName.MatchString(name) || dataInName.MatchString(name) })
	return kept
}

// dropMaps forgets what is in objects whose names are data, such as users' ids. They would be no use as paths, and must not be printed.
func (s *survey) dropMaps() {
	members := map[*column][]*column{}
	for _, c := range s.columns {
		members[c.parent] = append(members[c.parent], c)
	}
	var drop func(c *column)
	drop = func(c *column) {
		delete(s.columns, strings.ToLower(c.path))
		for _, member := range members[c] {
			drop(member)
		}
	}
	for parent := range members {
		for _, c := range s.entriesOf(parent, members) {
			drop(c)
		}
	}
}

// entriesOf returns the members of an object that is a map. A nil parent stands for the event itself.
// Most of a map's members are rare. They are many, or else a few that are alike inside, as the payloads of different types are not.
func (s *survey) entriesOf(parent *column, members map[*column][]*column) []*column {
	const many, few = 10, 3
	objects := len(s.events)
	if parent != nil {
		objects = len(parent.values)
	}
	entries := where(members[parent], func(c *column) bool {
		mayBeID := members[c] != nil || strings.ContainsAny(c.step, "@0123456789")
		return mayBeID && 2*len(c.values) < objects && meaningOf(c.step).of == ""
	})
	byShape, alike := map[string]int{}, 0
	for _, c := range entries {
		var steps []string
		for _, member := range members[c] {
			steps = append(steps, member.step)
		}
		slices.Sort(steps)
		shape := strings.Join(steps, ".")
		byShape[shape]++
		alike = max(alike, byShape[shape])
	}
	areMany := parent != nil && len(entries) >= many // an event may well have many rare fields
	if 2*len(entries) > len(members[parent]) && (areMany || alike >= few) {
		return entries
	}
	return nil
}
