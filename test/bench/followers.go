package main

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/headcount/headcount/internal/table"
)

// followers times the algebra on two accounts of five million followers, half of them in common.
func followers(ctx context.Context) (table.Table, error) {
	each, i, out := scaled(5_000_000), 0, table.Table{Columns: []string{"query", "answer", "seconds"}}
	next := func(b []byte) ([]byte, int) {
		start, account := len(b), i%2
		b = strconv.AppendInt(b, int64(i/2*stride%each+account*each/2), 10)
		user := b[start:]
		i++
		return fmt.Appendf(b, `{"type":"follow","user":%s,"target":"%c"}`, user, 'a'+account), len(user)
	}
	err := counted(ctx, next, 2*each, nil, func(_ *topic, s *server) error {
		questions := []string{"intersect a b --count", "intersect a b", "diff a b --count", "union a b --count",
			"members a --count", "is-member a 7"}
		for _, question := range questions {
			said, took, err := s.command(ctx, strings.Fields("query --format=csv "+question)...)
			if err != nil {
				return err
			}
			lines := strings.Fields(said)[1:]
			if len(lines) > 1 {
				lines[0] = fmt.Sprint(len(lines), " rows")
			}
			out.Rows = append(out.Rows, []any{question, lines[0], took})
		}
		return nil
	})
	return out, err
}
