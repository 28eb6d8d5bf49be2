package worker

import (
	"context"
	"math"
	"slices"

	"github.com/headcount/headcount/internal/base/resend"
	"github.com/headcount/headcount/sinks"
)

func (s *simStore) writeMarks(marks []resend.Mark) error {
	var rows []fact
	for _, m := range marks {
		key := factKey{table: "copy_marks", Stream: sinks.Stream{Metric: m.Metric, Partition: m.Partition},
			number: uint64(m.Letter.Position), member: m.Part}
		rows = append(rows, fact{key: key, version: math.MaxInt32 - m.Position}) // so that the lowest wins
	}
	return s.insert(rows)
}

func (s *simStore) Marks(_ context.Context, _ uint64, partition int32, originals []resend.Letter) (marks []resend.Mark, err error) {
	err = s.read("copy_marks", func(f fact) {
		m := resend.Mark{Metric: f.key.Metric, Letter: resend.Letter{Partition: f.key.Partition, Position: int64(f.key.number)},
			Part: f.key.member, Partition: f.key.Partition, Position: math.MaxInt32 - f.version}
		if m.Partition == partition && slices.Contains(originals, m.Letter) {
			marks = append(marks, m)
		}
	})
	return marks, err
}
