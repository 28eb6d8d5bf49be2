package sinks

import "context"

// Purge starts deleting the rows that no view shows any more. It only frees disk, so it may be
// repeated or left out.
func (s *Store) Purge(ctx context.Context) error {
	registry, err := s.Registry(ctx)
	if err != nil || len(registry.discarded) == 0 {
		return err
	}
	return s.execEverywhere(ctx, "purge", registry.discarded)
}
