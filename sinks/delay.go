package sinks

import (
	"context"
	"time"

	"github.com/headcount/headcount/internal/retry"
)

// delay is the wait between hiding rows and deleting them. A query learns from the registry which rows to read,
// and opens their tables only later. If they were deleted in between, it would answer with zeros.
type delay interface {
	pass(context.Context) error
}

// fixedDelay is clickhouse.delete_delay.
type fixedDelay time.Duration

func (d fixedDelay) pass(ctx context.Context) error {
	retry.Sleep(ctx, time.Duration(d))
	return ctx.Err()
}
