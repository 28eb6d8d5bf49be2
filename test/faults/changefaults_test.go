package faults

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/headcount/headcount/internal/retry"
)

// updateMetrics adds a spelling that no event has, so the recount stays the same while days change hands.
// The workers keep their old settings.
func (r *round) updateMetrics(t turn) error {
	spelling := fmt.Sprint(",unused", t.nth)
	update := []string{"metric", "update", "--types.like=like" + spelling, "--types.page_view=page_view" + spelling,
		"--types.check_in=check_in" + spelling, "--types.follow=follow" + spelling, fmt.Sprint("--from=2024-02-", 21+t.IntN(9))}
	return await(r.ctx, "the update to go live", func(ctx context.Context) error {
		// Again and again, which changes nothing unless the database was made again.
		if err := r.try(update...); err != nil {
			return err
		}
		var live uint64
		err := r.db.QueryRow(ctx, "SELECT count() FROM metrics WHERE position(definition, $1) > 0",
			`"`+strings.TrimPrefix(spelling, ",")+`"`).Scan(&live)
		if err == nil && live < 5 {
			retry.Sleep(ctx, time.Second)
			err = errors.New("it is pending")
		}
		return err
	})
}
