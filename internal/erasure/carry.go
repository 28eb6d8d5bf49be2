package erasure

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/internal/registry"
	"github.com/headcount/headcount/internal/retry"
	"github.com/headcount/headcount/internal/servers/chconn"
	"github.com/headcount/headcount/sinks"
)

// erased is what a database knows of its erasures.
type erased struct {
	secret   registry.Entry
	keys     *Keys // nil if it has no secret
	erasures []*Erasure
}

// readErasures needs only two tables, as the rest of the database may be damaged. One that is nil has no erasures.
func readErasures(ctx context.Context, db *sinks.DB, secret config.Secret) (found erased, err error) {
	if db == nil {
		return found, nil
	}
	found.erasures, err = List(ctx, db, func(*Erasure) bool { return true })
	if err == nil { // the secret is stored before the first erasure
		found.secret, err = readSecret(ctx, db)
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
		return found, fmt.Errorf("cannot read the erasures of database %q: %w", db.Name(), err)
	}
	return found, nil
}

// CheckReadable fails unless a database, which may be nil, can tell of its erasures.
func CheckReadable(ctx context.Context, db *sinks.DB, secret config.Secret) error {
	_, err := readErasures(ctx, db, secret)
	return err
}

// lackedBy returns the erasures that another database does not have.
func (e erased) lackedBy(other erased) []*Erasure {
	has := map[uint64]bool{}
	for _, each := range other.erasures {
		has[each.ID] = true
	}
	return slices.DeleteFunc(slices.Clone(e.erasures), func(each *Erasure) bool { return has[each.ID] })
}

// Carry is for a database that was just restored. It takes over the old one's erasures since the backup,
// and returns how many those are. It sweeps them, and also those that may have been under way during the backup.
func Carry(ctx context.Context, db, old *sinks.DB, secret config.Secret, backedUp time.Time, today uint16) (int, error) {
	own, err := readErasures(ctx, db, secret)
	if err != nil {
		return 0, err
	}
	later, err := readErasures(ctx, old, secret)
	switch {
	case err != nil:
		return 0, err
	case later.keys == nil:
	case own.keys == nil:
		own.keys = later.keys
		if err := registry.Write(ctx, db, later.secret); err != nil {
			return 0, err
		}
	case *own.keys != *later.keys:
		return 0, retry.Refuse("database %q hashes ids with another secret than the backup, so its erasures cannot be repeated; "+
			"use --forget-erasures alone", old.Name())
	}
	recent := slices.DeleteFunc(slices.Clone(own.erasures), func(e *Erasure) bool { return backedUp.Sub(e.At) > SweptFor })
	carried := later.lackedBy(own)
	if len(recent)+len(carried) == 0 {
		return 0, nil
	}
	bounds, err := boundsWithImports(ctx, db, recent)
	if err != nil {
		return 0, err
	}
	if err := copyErasures(ctx, db, carried); err != nil {
		return 0, err
	}
	if err := announceErasures(ctx, db); err != nil {
		return 0, err
	}
	_, err = runSweep(db, own.keys, slices.Concat(recent, carried), func(w *sweep) error {
		maps.Copy(w.bounds, bounds) // the others stay unbounded, as every row of the backup is older than they
		return w.run(ctx)
	})
	if err != nil {
		return 0, err
	}
	return len(carried), rollUpErased(ctx, db, today)
}

// boundsWithImports is boundsOf for erasures that may have deleted nothing yet. Imported days have no milestones, so it adds them.
func boundsWithImports(ctx context.Context, db *sinks.DB, erasures []*Erasure) (map[*Erasure]Bounds, error) {
	seen, err := registry.Read(ctx, db)
	if err != nil {
		return nil, err
	}
	var lastDay uint16
	for _, h := range seen.Histories {
		before, _, err := registry.Imported(ctx, db, seen, h)
		if err != nil {
			return nil, err
		}
		lastDay = max(lastDay, uint16(max(before, 1)-1))
	}
	bounds, err := boundsOf(ctx, db, erasures)
	for e, b := range bounds {
		b.LastDay = max(b.LastDay, lastDay)
		bounds[e] = b
	}
	return bounds, err
}
