package erasure

// Fields is what the settings say of the fields in which an id may be found.
type Fields struct {
	Layout
	// Spared has the paths of erase.spare, and Things those of the fields that are known to name something else than users.
	Spared, Things []string
	// Names has the name of the field that starts with a path, if it has one.
	Names map[string]string
}

// Undecided reports whether nothing tells if a short id in a field is a user's.
func (s Fields) Undecided(f Field) bool {
	return len(f.Paths) > 0 && !f.Among(s.Spared) && !s.HoldsUsers(f.Paths) && !f.Among(s.Things)
}

// Name returns what the settings call a field, or else its first path.
func (s Fields) Name(f Field) string {
	if len(f.Paths) == 0 {
		return ""
	}
	if name := s.Names[f.Paths[0]]; name != "" {
		return name
	}
	return f.Paths[0]
}
