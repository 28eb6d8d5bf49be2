package query

import (
	"context"
	"errors"
)

// What a Service keeps, it keeps by the registry's version, so that no answer mixes two definitions of a metric.

var errRegistryChanged = errors.New("a metric's definition is changing just now; try again")

// inOneVersion starts again when an answer finds that the version has changed under it.
func inOneVersion(answer func() (*Page, error)) (page *Page, err error) {
	const tries = 3
	for range tries {
		if page, err = answer(); !errors.Is(err, errRegistryChanged) {
			break
		}
	}
	return page, err
}

// confirm checks that the registry still has a version, and so had it for all that was read meanwhile.
func (s *Service) confirm(ctx context.Context, assumed uint64) error {
	latest, err := s.db.registryVersion(ctx)
	if err != nil {
		return err
	}
	return s.compare(assumed, latest)
}

func (s *Service) compare(assumed, latest uint64) error {
	s.version.Store(latest)
	if latest != assumed {
		return errRegistryChanged
	}
	return nil
}
