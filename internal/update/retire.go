package update

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/headcount/headcount/internal/registry"
	"github.com/headcount/headcount/internal/rollup"
)

// open refuses a metric that was never stored.
func (u Updater) open(ctx context.Context, name string) (*registry.Registry, error) {
	seen, err := registry.Open(ctx, u.DB)
	if err != nil || seen.Knows(name) {
		return seen, err
	}
	others := slices.AppendSeq(slices.Collect(maps.Keys(seen.Histories)), maps.Keys(seen.Dropped))
	slices.Sort(others)
	return nil, fmt.Errorf("no metric %q is stored; there are: %s", name, strings.Join(others, ", "))
}

// Drop hides a metric's rows at once, and starts deleting them after clickhouse.delete_delay.
func (u Updater) Drop(ctx context.Context, name string) error {
	seen, err := u.open(ctx, name)
	if err == nil && !seen.Dropped[name] {
		err = registry.Drop(ctx, u.DB, seen, name)
	}
	if err != nil {
		return err
	}
	return Purge(ctx, u.DB, u.Log.Logger)
}

// Retire says that nobody counts a metric any more, so that retention need not wait for it.
func (u Updater) Retire(ctx context.Context, name string) error {
	if u.Config.Counts(name) {
		return fmt.Errorf("these settings still count %q; take it out or disable it, and pass the workers' --config", name)
	}
	seen, err := u.open(ctx, name)
	if err != nil || seen.Histories[name] == nil {
		return err
	}
	return registry.SetRetired(ctx, u.DB, seen, seen.Histories[name].ID(), true)
}

// AcceptLoss says that what ClickHouse has lost of a metric so far will not come back, so that status no longer fails for it.
func (u Updater) AcceptLoss(ctx context.Context, name string) error {
	if _, err := u.open(ctx, name); err != nil {
		return err
	}
	return rollup.AcceptLosses(ctx, u.DB, name)
}
