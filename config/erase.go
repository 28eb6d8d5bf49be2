package config

import (
	"maps"
	"slices"
	"strings"

	"github.com/headcount/headcount/internal/erasure"
)

// thingFields are the built-in fields that name something else than a user.
var thingFields = []string{"item", "page", "place", "id"}

// resolveErasable does not ask that a metric of these settings reads each field, as one that is only stored may.
func (d *document) resolveErasable(shared Metric) {
	e := erasure.Fields{Names: map[string]string{}}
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
		if f := d.unread(name); !(erasure.Field{Paths: f.Paths}).Among(e.Spared) {
			e.Users = append(e.Users, d.pathsEver(name)...)
			e.Inputs = append(e.Inputs, inputsOf(f)...)
		}
	}
	if site := d.unread("site"); site.Computed == nil {
		e.Site = site.Paths
	}
	e.EventsAt, e.Missing = shared.EventsAt, shared.Missing
	d.Erasable = e
}

// unread resolves a field, and does not note it as read.
func (d *document) unread(name string) Field { return d.field(name, map[string]bool{}) }

// pathsEver adds to a field's paths its name, which was its path until the settings gave it others. Not so if another field has that.
func (d *document) pathsEver(name string) []string {
	paths := d.unread(name).Paths
	if slices.Contains(slices.Concat(slices.Collect(maps.Values(d.Fields))...), name) {
		return paths
	}
	return append(slices.Clone(paths), name)
}

// inputsOf lists the paths from which a field is computed.
func inputsOf(f Field) (paths []string) {
	for _, expression := range f.Computed {
		for _, operand := range expression.Fields {
			paths = slices.Concat(paths, operand.Paths, inputsOf(operand))
		}
	}
	return sortedSet(paths)
}

// Named returns the field that the metric stores by name in a role, which must be below Roles.
func (m *Metric) Named(role erasure.Role) erasure.Field {
	var paths []string
	switch role {
	case erasure.AsKey:
		paths = m.Key.Paths
	case erasure.AsMember, erasure.AsItem:
		paths = m.Member.Paths
	case erasure.AsAuthor:
		paths = m.Author.Paths
	default:
		paths = m.By[role-erasure.AsDimension].Field.Paths
	}
	return erasure.Field{Role: role, Paths: paths}
}

// Roles returns how many the metric has.
func (m *Metric) Roles() erasure.Role { return erasure.AsDimension + erasure.Role(len(m.By)) }
