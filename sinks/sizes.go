package sinks

import (
	"strings"
	"sync"

	"github.com/ClickHouse/clickhouse-go/v2"
)

// The bounds of an insert, in bytes as its rows are estimated. One row is always sent, whatever its size.
const (
	leastInsert = 4 << 10
	mostInsert  = 64 << 20
	// mostHeld is for an insert that the driver holds whole in memory: any over HTTP, and any of whole rows.
	mostHeld = 4 << 20
)

// So many full inserts go through before one of twice the size is tried. The wait doubles when that fails, as it may cost a timeout.
const (
	leastPatience = 2
	mostPatience  = 1024
)

// insertSize finds how much a table takes at once. Servers and proxies refuse a large insert in many ways,
// or only by being slow, so nearly any failure makes the next insert smaller.
type insertSize struct {
	mu               sync.Mutex
	bytes, most      int
	streak, patience int
	grown            bool // since the last insert
}

func (db *DB) sizeOf(table string) *insertSize {
	most := mostInsert
	if db.conn.Options.Protocol == clickhouse.HTTP {
		most = mostHeld
	}
	size, _ := db.sizes.LoadOrStore(table, &insertSize{bytes: most, most: most, patience: leastPatience})
	return size.(*insertSize)
}

func (z *insertSize) limit() int {
	z.mu.Lock()
	defer z.mu.Unlock()
	return z.bytes
}

// learn takes the outcome of an insert, and whether more rows were left for the next.
func (z *insertSize) learn(sent int, more bool, err error) {
	z.mu.Lock()
	defer z.mu.Unlock()
	wasTried := z.grown && sent > z.bytes/2
	z.grown = false
	switch {
	case err == nil:
		z.passed(wasTried, more)
	case sent > 0 && !strings.Contains(err.Error(), "Too many parts"): // smaller inserts would make more parts
		z.failed(wasTried, sent)
	}
}

func (z *insertSize) passed(wasTried, more bool) {
	if wasTried {
		z.patience = leastPatience
	}
	if more {
		z.streak++
	}
	if z.streak >= z.patience && z.bytes < z.most {
		z.bytes, z.streak, z.grown = min(2*z.bytes, z.most), 0, true
	}
}

func (z *insertSize) failed(wasTried bool, sent int) {
	if wasTried {
		z.bytes /= 2
		z.patience = min(2*z.patience, mostPatience)
	} else {
		z.bytes = min(z.bytes, sent) / 4
		z.patience = leastPatience
	}
	z.bytes, z.streak = max(z.bytes, leastInsert), 0
}

// inPieces sends rows, as many at once as their table takes. It drops from the list those that are acknowledged.
func inPieces[T any](z *insertSize, rows *[]T, size func(T) int, send func([]T) error) error {
	for len(*rows) > 0 {
		n, sent := 0, 0
		for limit := min(z.limit(), mostHeld); n < len(*rows) && sent < limit; n++ {
			sent += size((*rows)[n])
		}
		err := send((*rows)[:n])
		z.learn(sent, n < len(*rows), err)
		if err != nil {
			return err
		}
		*rows = (*rows)[n:]
	}
	return nil
}
