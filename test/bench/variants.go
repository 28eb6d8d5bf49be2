package main

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/headcount/headcount/internal/table"
)

// variant is one way to send and count a workload's events.
type variant struct {
	name   string
	source source
	args   []string
	// batched says that a record has eventsInBatch.
	batched bool
}

const eventsInBatch = 50

func (v variant) records(events int) int {
	if v.batched {
		return events / eventsInBatch
	}
	return events
}

// compareVariants has headcount count each in turn. They must all give the first one's figures.
func compareVariants(ctx context.Context, w workload, variants ...variant) (table.Table, error) {
	out := table.Table{Columns: append([]string{"", "CPU ratio"}, costColumns...)}
	variants = slices.DeleteFunc(variants, func(v variant) bool { return !strings.Contains(v.name, *only) })
	topics := make([]*topic, len(variants))
	for i, v := range variants {
		t, err := newTopic(w.layout)
		if err != nil {
			return out, err
		}
		defer t.close()
		if err := t.send(ctx, v.source, v.records(w.events)); err != nil {
			return out, err
		}
		topics[i] = t
	}
	var first figures
	costs := make([][]cost, len(variants))
	for range *rounds {
		for i, v := range variants {
			took, answers, err := runHeadcount(ctx, topics[i], w, v.args...)
			if first == nil {
				first = answers
			}
			if err := cmp.Or(err, first.agree(answers, 0)); err != nil {
				return out, fmt.Errorf("%s: %w", v.name, err)
			}
			costs[i] = append(costs[i], took)
		}
	}
	for i, v := range variants {
		took := median(costs[i])
		out.Rows = append(out.Rows, append([]any{v.name, fmt.Sprintf("%.2f", took.cpu()/median(costs[0]).cpu())}, took.cells(w.events)...))
	}
	fmt.Printf("Every run agrees exactly on all %d figures.\n", len(first))
	return out, nil
}

// expressions has settings that cost work and change no figure.
func expressions(ctx context.Context) (table.Table, error) {
	w := standard(integers)
	const where = `
metrics:
  views: {where: 'user >= 0 and not (page startsWith "/admin")'}
  visitors: {where: 'user >= 0 and not (page startsWith "/admin")'}
`
	const computed = `
computed: {path: 'lower(page)'}
fields: {page: path}
`
	return compareVariants(ctx, w, variant{name: "no expression", source: w.source()},
		variant{name: "where", source: w.source(), args: []string{settingsFile(where)}},
		variant{name: "computed", source: w.source(), args: []string{settingsFile(computed)}})
}

// repeats gives every event a UUID, and sends 2% of them twice. Without dedupe the copies get a type that nothing counts,
// so that the figures agree.
func repeats(ctx context.Context) (table.Table, error) {
	w := standard(integers)
	return compareVariants(ctx, w,
		variant{name: "without dedupe", source: sentTwice(w.source(), true)},
		variant{name: "with dedupe", source: sentTwice(w.source(), false), args: []string{"--dedupe.id=message_id"}})
}

func sentTwice(next source, spoilCopies bool) source {
	random := rand.New(rand.NewPCG(3, 4))
	var held []byte
	var heldKeyBytes int
	return func(b []byte) ([]byte, int) {
		if held != nil && random.IntN(50) == 0 {
			b = append(b, held...)
			if spoilCopies {
				b[len(b)-len(held)+heldKeyBytes+len(`{"type":"`)] = 'x'
			}
			return b, heldKeyBytes
		}
		start := len(b)
		b, keyBytes := next(b)
		b = fmt.Appendf(b[:len(b)-1], `,"message_id":%q}`, uuidOf(random.Uint64()))
		if random.IntN(100) == 0 {
			held, heldKeyBytes = b[start:], keyBytes
		}
		return b, keyBytes
	}
}
