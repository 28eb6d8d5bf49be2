package sinks

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/headcount/headcount/internal/kinds"
	"github.com/headcount/headcount/internal/kinds/kind"
	"github.com/headcount/headcount/internal/retry"
)

// repartitionFence is not a restore's, as a restore takes what is behind its own fence for nothing to lose.
const repartitionFence = FenceVersion - 1

// errRepartitioning is no refusal, so running workers wait.
var errRepartitioning = errors.New("the tables are being repartitioned; " +
	"if `headcount migrate --repartition` is not running any more, run it again")

// Repartition migrates, and then gives the tables that have only months today's partition key. After an error, call it again.
//
// No row rests on the fence, which only tells others why they must wait. A table has no name that any writer or reader knows
// while its rows move. They move a month at a time, and a month that is copied twice means the same.
func (db *DB) Repartition(ctx context.Context, log *slog.Logger) error {
	err := db.Migrate(ctx)
	begun := errors.Is(err, errRepartitioning)
	if err != nil && !begun {
		return err
	}
	patient, err := db.Patient()
	if err != nil {
		return err
	}
	defer patient.Close()
	patient.repartitions = true
	wanted := begun
	err = patient.EachSchema(ctx, "repartition", func(on *Schema) error {
		tables, err := on.tablesByMonth(ctx)
		wanted = wanted || len(tables) > 0
		return err
	})
	if err != nil || !wanted {
		return err
	}
	fence := VersionRecord{repartitionFence, db.Layout()}
	if err := patient.ExecEverywhere(ctx, shared.Of("raise the fence of a repartition", fence)); err != nil {
		return err
	}
	if err := patient.EachSchema(ctx, "repartition", func(on *Schema) error { return on.repartition(ctx, log) }); err != nil {
		return fmt.Errorf("%w; no row is lost, but the database cannot be used until you run this again", err)
	}
	return patient.ExecEverywhere(ctx, shared.Of("lift the fence of a repartition", fence))
}

// tablesByMonth refuses those that have replicas. A table's path in Keeper has the name under which it was made.
func (s *Schema) tablesByMonth(ctx context.Context) (tables []string, _ error) {
	err := s.Query(ctx, shared.Of("list tables by month", s.database), func(rows driver.Rows) error {
		var name, engine string
		if err := rows.Scan(&name, &engine); err != nil {
			return err
		}
		if !slices.ContainsFunc(kinds.Tables((*kind.Table).Daily), func(t *kind.Table) bool { return s.localName(t.Name) == name }) {
			return nil
		}
		if engine != "ReplacingMergeTree" && engine != "AggregatingMergeTree" {
			return retry.Refuse("headcount cannot repartition %s, as its engine is %s; it goes on working as it is", name, engine)
		}
		tables = append(tables, name)
		return nil
	})
	return tables, err
}

// move is the repartitioning of one table, whose rows go from Old to New.
type move struct{ Table, Name, Old, New, Partition string }

func (s *Schema) repartition(ctx context.Context, log *slog.Logger) error {
	byMonth, err := s.tablesByMonth(ctx)
	if err != nil {
		return err
	}
	for _, t := range kinds.Tables((*kind.Table).Daily) {
		name := s.localName(t.Name)
		m := move{Table: t.Name, Name: name, Old: name + "_by_month", New: name + "_repartitioned"}
		switch {
		case slices.Contains(byMonth, name):
			err = s.Exec(ctx, shared.Of("take the table away", m))
		case s.Has(name):
			if err := s.Exec(ctx, shared.Of("drop the emptied table", m)); err != nil {
				return err
			}
			continue
		case !s.Has(m.Old): // an earlier call ended as it reloaded the table
			err = s.Exec(ctx, shared.Of("attach table", m.Old))
		}
		if err == nil {
			log.Info("repartitioning", "table", name, "server", s.Number)
			err = s.move(ctx, m)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return s.Exec(ctx, shared.Of("forget the marks' parts", nil))
}

// move takes a table that has been taken away.
func (s *Schema) move(ctx context.Context, m move) error {
	if err := s.Exec(ctx, shared.Of("wait for the table's writers", m)); err != nil {
		return err
	}
	if err := s.makeDaily(ctx, m.Table, m.New, latestLayout); err != nil {
		return err
	}
	var partitions []string
	err := s.Query(ctx, shared.Of("list the partitions to move", m), func(rows driver.Rows) error {
		err := rows.Scan(&m.Partition)
		partitions = append(partitions, m.Partition)
		return err
	})
	if err != nil {
		return err
	}
	for _, m.Partition = range partitions {
		if err := s.Exec(ctx, shared.Of("move a partition", m)); err != nil {
			return err
		}
	}
	if err := s.Exec(ctx, shared.Of("give the table back", m)); err != nil {
		return err
	}
	return s.Exec(ctx, shared.Of("drop the emptied table", m))
}
