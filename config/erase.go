package config

import (
	"maps"
	"slices"
	"strings"

	"github.com/headcount/headcount/internal/metric"
)

// Erasable is what the settings say of the fields in which an id may be found. Each is a list of paths.
type Erasable struct {
	// Users has those of erase.fields, and Inputs those from which any of them are computed.
	Users, Inputs []string
	// Spared has those of erase.spare, and Things those of the fields that are known to name something else than users.
	Spared, Things []string
	// Site is nil if the site is computed.
	Site []string
	// Names has the name of the field that starts with a path, if it has one.
	Names map[string]string
}

// thingFields are the built-in fields that name something else than a user.
var thingFields = []string{"item", "page", "place", "id"}

// resolveErasable does not ask that a metric of these settings reads each field, as one that is only stored may.
func (d *document) resolveErasable() {
	e := Erasable{Names: map[string]string{}}
	for _, name := range slices.Concat(slices.Sorted(maps.Keys(d.Fields)), thingFields, d.Erase.Fields) { // the last wins
		if paths := d.Fields[strings.ToLower(name)]; len(paths) > 0 {
			e.Names[paths[0]] = name
		}
	}
	for _, name := range d.Erase.Spare {
		e.Spared = append(e.Spared, d.unread(name).Paths...)
	}
	for _, name := range thingFields {
		e.Things = append(e.Things, d.pathsEver(name)...)
	}
	for _, name := range d.Erase.Fields {
		if f := d.unread(name); !(metric.Named{Paths: f.Paths}).Among(e.Spared) {
			e.Users = append(e.Users, d.pathsEver(name)...)
			e.Inputs = append(e.Inputs, inputsOf(f)...)
		}
	}
	if site := d.unread("site"); site.Computed == nil {
		e.Site = site.Paths
	}
	d.Erasable = e
}

// unread resolves a field, and does not note it as read.
func (d *document) unread(name string) metric.Field { return d.field(name, map[string]bool{}) }

// pathsEver adds to a field's paths its name, which was its path until the settings gave it others. Not so if another field has that.
func (d *document) pathsEver(name string) []string {
	paths := d.unread(name).Paths
	if slices.Contains(slices.Concat(slices.Collect(maps.Values(d.Fields))...), name) {
		return paths
	}
	return append(slices.Clone(paths), name)
}

// inputsOf lists the paths from which a field is computed.
func inputsOf(f metric.Field) (paths []string) {
	for _, expression := range f.Computed {
		for _, operand := range expression.Fields {
			paths = slices.Concat(paths, operand.Paths, inputsOf(operand))
		}
	}
	return sortedSet(paths)
}
