package worker

import (
	"bytes"
	"context"
	"encoding/json"
	"math"
	"slices"

	"github.com/headcount/headcount/internal/letters/resend"
	"github.com/headcount/headcount/sinks"
)

// copyOf makes the record that `send` makes of a corrected dead letter.
func copyOf(o resend.Original, metric string, value []byte) simEvent {
	header, _ := json.Marshal(resend.Header{Letter: o.Letter, Metrics: []string{metric}, Time: -1})
	return simEvent{value: value, headers: append(o.Fields(), resend.Field{Name: resend.HeaderName, Content: header})}
}

// addCopies spoils most likes, and puts copies of them later in the log: sound ones, which may differ, and some that are still wrong.
// A copy counts only if it is the first sound one of a spoilt like.
func (w *world) addCopies() {
	spoilt := func(value []byte) []byte { return bytes.Replace(value, []byte(`"item"`), []byte(`"sku"`), 1) }
	for partition, log := range w.logs {
		var originals []resend.Original
		var likes []simEvent
		counted := map[int]bool{}
		for i, e := range log {
			switch {
			case e.metric == "likes":
				counted[len(likes)] = w.random.IntN(4) == 0
				if !counted[len(likes)] {
					log[i] = simEvent{day: e.day, value: spoilt(e.value)}
				}
				letter := resend.Letter{Partition: int32(partition), Position: int64(i)}
				originals, likes = append(originals, resend.Original{Letter: letter, Time: -1, Value: log[i].value}), append(likes, e)
			case len(likes) > 0 && w.random.IntN(3) > 0:
				n := w.random.IntN(len(likes))
				like, key := likes[n], string(rune('a'+w.random.IntN(3)))
				value := bytes.Replace(like.value, []byte(`"item":"`+like.key), []byte(`"item":"`+key), 1)
				sound := w.random.IntN(3) > 0
				if !sound {
					value = spoilt(value)
				}
				log[i] = copyOf(originals[n], "likes", value)
				log[i].day = like.day
				if sound && !counted[n] {
					log[i].metric, log[i].key, log[i].amount, counted[n] = "likes", key, like.amount, true
				}
			}
		}
	}
}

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
