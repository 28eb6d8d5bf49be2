package faults

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headcount/headcount/internal/letters/resend"
)

// maybeCorrect makes some likes the corrected copies of dead letters, and holds back a second correction of each.
// That has an id of its own, so only the marks of the first can keep it from counting.
func (p *retrier) maybeCorrect(record *kgo.Record) {
	const oneIn = 10
	isOneLike := bytes.Contains(record.Value, []byte(`"type":"like","item"`)) && !bytes.Contains(record.Value, []byte("\n"))
	sentAgain := len(p.held) > 0 && bytes.Equal(p.held[len(p.held)-1].Value, record.Value)
	if !isOneLike || sentAgain || p.IntN(oneIn) > 0 {
		return
	}
	original := resend.Original{Letter: resend.Letter{Partition: record.Partition, Position: int64(p.made)},
		Value: []byte(`{"type":"like"}`)}
	header, _ := json.Marshal(resend.Header{Letter: original.Letter, Metrics: []string{"likes", "stars"}})
	for _, f := range append(original.Fields(), resend.Field{Name: resend.HeaderName, Content: header}) {
		record.Headers = append(record.Headers, kgo.RecordHeader{Key: f.Name, Value: f.Content})
	}
	id := fmt.Appendf(nil, `"m%d"`, p.made)
	second := bytes.Replace(record.Value, id, fmt.Appendf(nil, `"again%d"`, p.made), 1)
	p.held = append(p.held, &kgo.Record{Partition: record.Partition, Key: record.Key, Value: second, Headers: record.Headers})
}
