package faults

import (
	"bytes"
	"fmt"
	"math/rand/v2"

	"github.com/twmb/franz-go/pkg/kgo"
)

const dedupeSettings = "dedupe: {id: message_id}\n"

// retrier is an SDK that gives its events ids, sends some in batches, and sends some again.
// A copy comes seconds later, so a worker is often killed between the two.
type retrier struct {
	*rand.Rand
	producer
	produce func(*kgo.Record)
	ledger  *ledger
	made    int
	held    []*kgo.Record // to be sent again
}

func (r *round) retrier(random *rand.Rand) *retrier {
	produce, finish := r.franzClient(kgo.RecordPartitioner(kgo.ManualPartitioner()))
	return &retrier{Rand: random, producer: producer{name: "an SDK that retries", finish: finish}, produce: produce, ledger: r.ledger}
}

// sendUntidily holds back a copy of so many in a hundred of the events.
func (p *retrier) sendUntidily(events [][]byte, percent int) {
	for len(events) > 0 {
		batch := events[:min(len(events), 1+p.IntN(2)*p.IntN(5))]
		events = events[len(batch):]
		partition := p.Int32N(int32(*partitionsFlag))
		for i, event := range batch {
			p.made++
			if !bytes.HasSuffix(event, []byte("}")) { // it is cut off, and has no id that could be read
				batch[i] = []byte("{}")
				continue
			}
			batch[i] = fmt.Appendf(nil, `{"message_id":"m%d",%s`, p.made, event[1:])
			if p.IntN(100) < percent {
				p.held = append(p.held, &kgo.Record{Partition: partition, Key: []byte("k"), Value: batch[i]})
			}
		}
		record := &kgo.Record{Partition: partition, Key: []byte("k"), Value: p.ledger.enterBatch(batch)}
		p.maybeCorrect(record)
		p.produce(record)
	}
	const shareOfATick = 100
	p.sendCopies(len(p.held) / shareOfATick)
}

func (p *retrier) sendCopies(n int) {
	p.Shuffle(len(p.held), func(i, j int) { p.held[i], p.held[j] = p.held[j], p.held[i] })
	for _, copied := range p.held[:n] {
		p.ledger.enterCopy(copied.Value)
		p.produce(copied)
	}
	p.held = p.held[n:]
}

// enterBatch returns one record with all the events.
func (l *ledger) enterBatch(events [][]byte) []byte {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, event := range events {
		l.recount.Add(event)
	}
	value := bytes.Join(events, []byte("\n"))
	l.digest.add(value)
	l.furtherEvents += uint64(len(events) - 1)
	return value
}

func (l *ledger) enterCopy(value []byte) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.digest.add(value)
	l.copies++
}
