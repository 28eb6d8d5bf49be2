package erasure

import (
	"slices"
	"sync"
)

// Unswept is the rows that a worker may have stored before it heard of an erasure.
type Unswept struct {
	mu   sync.Mutex
	rows []Unconfirmed
}

// Add notes a flush's rows.
func (u *Unswept) Add(rows Unconfirmed) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.rows = append(u.rows, rows)
}

// Drain passes on all the rows so far, and forgets them if that succeeds.
func (u *Unswept) Drain(sweep func([]Unconfirmed) error) error {
	u.mu.Lock()
	rows := slices.Clone(u.rows)
	u.mu.Unlock()
	if len(rows) == 0 {
		return nil
	}
	if err := sweep(rows); err != nil {
		return err
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	u.rows = slices.Delete(u.rows, 0, len(rows))
	return nil
}
