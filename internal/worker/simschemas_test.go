package worker

import (
	"context"

	"github.com/headcount/headcount/internal/format/schema"
)

// Find and Context make the store a Schema Registry with one context.
func (s *simStore) Find(ctx context.Context, _ string, name schema.Name) (schema.Answer, error) {
	text, err := s.ByID(ctx, name.ID)
	return schema.Answer{ID: name.ID, Text: text}, err
}

func (s *simStore) Context() string { return "" }
