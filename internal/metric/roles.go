package metric

import "slices"

// Role is what a metric stores a field as. The file erase.sql of the package erasure has these numbers too.
type Role uint8

// The roles. A metric's dimensions have those from AsDimension on.
const (
	AsKey Role = iota
	AsMember
	AsItem // the id of a list's item that has an author
	AsAuthor
	AsDimension
)

// Named is a field that a metric stores by name. It has no paths if the metric's definition is gone.
type Named struct {
	Role  Role
	Paths []string
}

// Among reports whether a list of paths names the field.
func (f Named) Among(paths []string) bool {
	return len(f.Paths) > 0 && slices.Contains(paths, f.Paths[0])
}

// Named returns the field that the metric stores by name in a role, which must be below Roles.
func (m *Definition) Named(role Role) Named {
	var paths []string
	switch role {
	case AsKey:
		paths = m.Key.Paths
	case AsMember, AsItem:
		paths = m.Member.Paths
	case AsAuthor:
		paths = m.Author.Paths
	default:
		paths = m.By[role-AsDimension].Field.Paths
	}
	return Named{Role: role, Paths: paths}
}

// Roles returns how many the metric has.
func (m *Definition) Roles() Role { return AsDimension + Role(len(m.By)) }
