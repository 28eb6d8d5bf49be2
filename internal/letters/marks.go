package letters

import (
	"context"
	"slices"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/headcount/headcount/internal/letters/resend"
	"github.com/headcount/headcount/sinks"
)

// WriteMarks takes out of the list those that are durable.
func WriteMarks(ctx context.Context, db *sinks.DB, marks *[]resend.Mark) error {
	const columns = "source_id, partition, letter, part, metric_id, position"
	return sinks.InsertMany(ctx, db, "copy_marks", columns, marks, func(m resend.Mark) []any {
		return []any{m.Source, m.Partition, m.Letter.Name(), m.Part, m.Metric, m.Position}
	})
}

// Marks returns the earliest marks that a partition has for some originals.
func Marks(ctx context.Context, db *sinks.DB, source uint64, partition int32, originals []resend.Letter) (marks []resend.Mark, _ error) {
	const lettersPerQuery = 2000 // within max_query_size
	for some := range slices.Chunk(originals, lettersPerQuery) {
		var names []string
		for _, letter := range some {
			names = append(names, letter.Name())
		}
		data := map[string]any{"Source": source, "Partition": partition, "Letters": names}
		err := db.Query(ctx, sql.Of("read the marks of copies", data), func(rows driver.Rows) error {
			m, name := resend.Mark{Source: source, Partition: partition}, ""
			if err := rows.Scan(&m.Metric, &name, &m.Part, &m.Position); err != nil {
				return err
			}
			err := m.Letter.UnmarshalText([]byte(name))
			marks = append(marks, m)
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return marks, nil
}
