package sinks

import (
	"context"

	"github.com/headcount/headcount/internal/chconn"
)

// Purge starts deleting the rows that no view shows any more. It only frees disk, so it may be
// repeated or left out.
func (s *Store) Purge(ctx context.Context) error {
	registry, err := s.Registry(ctx)
	if err != nil || len(registry.retired) == 0 {
		return err
	}
	return s.eachNode("delete old rows", func(node *chconn.Conn) error {
		return execAll(ctx, node, render(s.sql, "purge.sql", registry.retired))
	})
}
