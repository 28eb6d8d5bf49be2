package sinks

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/internal/erasure"
	"github.com/headcount/headcount/internal/retry"
	"github.com/headcount/headcount/internal/servers/chconn"
)

// erased is what a database knows of its erasures.
type erased struct {
	secret   entry
	keys     *erasure.Keys // nil if it has no secret
	erasures []*erasure.Erasure
}

// readErasures needs only two tables, as the rest of the database may be damaged. A store that is nil has no erasures.
func readErasures(ctx context.Context, s *Store, secret config.Secret) (found erased, err error) {
	if s == nil {
		return found, nil
	}
	found.erasures, err = s.Erasures(ctx, func(*erasure.Erasure) bool { return true })
	if err == nil { // the secret is stored before the first erasure
		found.secret, err = s.readSecret(ctx)
	}
	if err == nil {
		found.keys, err = keysOf(found.secret, secret)
	}
	if err == nil && found.keys == nil && len(found.erasures) > 0 {
		err = retry.Refuse("it has lost the secret by which they are hashed")
	}
	if chconn.Is(err, chconn.UnknownDatabase, chconn.UnknownTable) { // the usual advice, to migrate, would make them empty
		err = retry.Refuse("it does not exist, or lacks the table erasures or registry; if those are lost, use --forget-erasures alone")
	}
	if err != nil {
		return found, fmt.Errorf("cannot read the erasures of database %q: %w", s.layout.database, err)
	}
	return found, nil
}

// lackedBy returns the erasures that another database does not have.
func (e erased) lackedBy(other erased) []*erasure.Erasure {
	has := map[uint64]bool{}
	for _, each := range other.erasures {
		has[each.ID] = true
	}
	return slices.DeleteFunc(slices.Clone(e.erasures), func(each *erasure.Erasure) bool { return has[each.ID] })
}

// checkOld finds out before the long part whether the old database can tell of all the erasures since the backup.
func (r *recovery) checkOld(ctx context.Context) error {
	if r.old == nil && !r.MayForget {
		return retry.Refuse("users who were erased since the backup would come back; if the old database can still be read, " +
			"give its name or its DSN with --erasures-from; if not, add --forget-erasures, and then run `headcount erase` for them again")
	}
	if _, err := readErasures(ctx, r.old, r.secret); err != nil || r.MayForget {
		return err
	}
	if len(r.proofs) == 0 {
		return retry.Refuse("this backup has nothing by which to tell that it is of database %q, which so may not know "+
			"every erasure since; to go on with those that it has, add --forget-erasures", r.old.layout.database)
	}
	for some := range slices.Chunk(slices.Compact(slices.Sorted(slices.Values(r.proofs))), 5000) { // within max_query_size
		found, err := r.old.FindTickets(ctx, some)
		if err != nil && !chconn.Is(err, chconn.UnknownTable) {
			return err
		}
		if len(found) < len(some) {
			return retry.Refuse("database %q has no record of this backup, so it is another one, or was emptied or restored, "+
				"and may not know every erasure since; to go on with those that it has, add --forget-erasures", r.old.layout.database)
		}
	}
	return nil
}

// eraseAgain takes over the erasures that were made since the backup, and returns how many those are. It sweeps them,
// and also those that may have been under way during the backup.
func (r *recovery) eraseAgain(ctx context.Context, backedUp time.Time) (int, error) {
	s := r.store
	own, err := readErasures(ctx, s, r.secret)
	if err != nil {
		return 0, err
	}
	later, err := readErasures(ctx, r.old, r.secret)
	switch {
	case err != nil:
		return 0, err
	case later.keys == nil:
	case own.keys == nil:
		own.keys = later.keys
		if err := s.writeEntries(ctx, later.secret); err != nil {
			return 0, err
		}
	case *own.keys != *later.keys:
		return 0, retry.Refuse("database %q hashes ids with another secret than the backup, so its erasures cannot be repeated; "+
			"use --forget-erasures alone", r.old.layout.database)
	}
	recent := slices.DeleteFunc(slices.Clone(own.erasures), func(e *erasure.Erasure) bool { return backedUp.Sub(e.At) > erasure.SweptFor })
	carried := later.lackedBy(own)
	if len(recent)+len(carried) == 0 {
		return 0, nil
	}
	w := newSweep(s, own.keys, slices.Concat(recent, carried))
	if w.bounds, err = s.boundsWithImports(ctx, recent); err != nil {
		return 0, err
	}
	for _, e := range carried {
		w.bounds[e] = e.Unbounded() // every row of the backup is older than it
	}
	if err := s.copyErasures(ctx, carried); err != nil {
		return 0, err
	}
	if err := s.announceErasures(ctx); err != nil {
		return 0, err
	}
	if err := w.run(ctx); err != nil {
		return 0, err
	}
	return len(carried), s.rollUpErased(ctx, r.Today)
}

// boundsWithImports is boundsOf for erasures that may have deleted nothing yet. Imported days have no milestones, so it adds them.
func (s *Store) boundsWithImports(ctx context.Context, erasures []*erasure.Erasure) (map[*erasure.Erasure]erasure.Bounds, error) {
	registry, err := s.Registry(ctx)
	if err != nil {
		return nil, err
	}
	var lastDay uint16
	for _, h := range registry.Histories {
		before, _, err := s.Imported(ctx, registry, h)
		if err != nil {
			return nil, err
		}
		lastDay = max(lastDay, uint16(max(before, 1)-1))
	}
	bounds, err := s.boundsOf(ctx, erasures)
	for e, b := range bounds {
		b.LastDay = max(b.LastDay, lastDay)
		bounds[e] = b
	}
	return bounds, err
}
