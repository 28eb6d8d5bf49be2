package main

import (
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headcount/headcount/internal/table"
)

// These scenarios hold headcount against itself, as one thing grows.

// load is one row of such a scenario.
type load struct {
	name string
	workload
	args []string
}

// contrast counts the loads in turn, so that the machine's drift reaches all alike. Those with the same events must agree.
func contrast(ctx context.Context, loads ...load) (table.Table, error) {
	out := table.Table{Columns: append([]string{"", "CPU ratio"}, costColumns...)}
	loads = chosen(loads)
	topics := make([]*topic, len(loads))
	for i, l := range loads {
		t, err := filled(ctx, l.workload)
		if err != nil {
			return out, err
		}
		defer t.close()
		topics[i] = t
	}
	costs, first := make([][]cost, len(loads)), map[int]figures{}
	for range *rounds {
		for i, l := range loads {
			took, answers, err := runHeadcount(ctx, topics[i], l.workload, l.args...)
			if err != nil {
				return out, fmt.Errorf("%s: %w", l.name, err)
			}
			if first[l.events] == nil {
				first[l.events] = answers
			}
			if err := first[l.events].agree(answers, 0); err != nil {
				return out, fmt.Errorf("%s: %w", l.name, err)
			}
			costs[i] = append(costs[i], took)
		}
	}
	for i, l := range loads {
		took := median(costs[i])
		out.Rows = append(out.Rows, append([]any{l.name, fmt.Sprintf("%.2f", took.cpu()/median(costs[0]).cpu())}, took.cells(l.events)...))
	}
	return out, nil
}

var tight = []string{"--memory.limit=256MiB"}

func partitions(ctx context.Context) (table.Table, error) {
	var loads []load
	for _, n := range []int{4, 64, 256} {
		w := standard(integers)
		w.partitions = n
		loads = append(loads, load{name: fmt.Sprint(n, " partitions"), workload: w})
	}
	return contrast(ctx, loads...)
}

// batches has the same records in small batches, and in batches that decompress to 120 MiB.
func batches(ctx context.Context) (table.Table, error) {
	small := standard(integers)
	small.partitions = 1
	loads := []load{{"256 KiB, lz4", small, tight}}
	codecs := []kgo.CompressionCodec{kgo.Lz4Compression(), kgo.ZstdCompression(), kgo.SnappyCompression(), kgo.GzipCompression()}
	for i, codec := range codecs {
		huge := small
		huge.batchBytes, huge.codec = 120<<20, &codec
		loads = append(loads, load{"120 MiB, " + []string{"lz4", "zstd", "snappy", "gzip"}[i], huge, tight})
	}
	return contrast(ctx, loads...)
}

// year has the events of 365 days in random order. Only the smaller load fits in memory.
func year(ctx context.Context) (table.Table, error) {
	w := standard(integers)
	w.events, w.days, w.shuffled = scaled(500_000), 365, true
	tenfold := w
	tenfold.events *= 10
	return contrast(ctx, load{"a shuffled year", w, tight}, load{"ten times the events", tenfold, tight})
}

// memory holds a load that overflows 256 MiB against a tenth of it, and against a run with room for it.
func memory(ctx context.Context) (table.Table, error) {
	w := workload{style: uuids, events: scaled(2_000_000), users: 1_000_000, keys: 20_000, days: 3, inTurn: true}
	tenfold := w
	tenfold.events, tenfold.users, tenfold.keys = 10*w.events, 10*w.users, 10*w.keys
	return contrast(ctx, load{"256 MiB", w, tight}, load{"256 MiB, ten times the load", tenfold, tight},
		load{"8 GiB, ten times the load", tenfold, []string{"--memory.limit=8GiB"}})
}
