package retention

import (
	"context"
	"errors"

	"github.com/headcount/headcount/internal/rollup"
	"github.com/headcount/headcount/sinks"
)

// StoreOf is ClickHouse, as a job sees it.
func StoreOf(job *rollup.Job) Store { return store{job} }

// DeleteMonthUnsealed runs both sorts of deletion, as a job would whose seals the database has lost.
func DeleteMonthUnsealed(ctx context.Context, db *sinks.DB, month uint32) error {
	return errors.Join(
		db.ExecEverywhere(ctx, sql.Of("drop a sealed month", sealedRows{Month: month})),
		db.ExecEverywhere(ctx, sql.Of("delete the sealed days of a month", sealedRows{Month: month})))
}
