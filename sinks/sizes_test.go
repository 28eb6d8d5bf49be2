package sinks

import (
	"errors"
	"testing"
)

// failures sends so many full inserts to a server that takes so many bytes.
func failures(z *insertSize, inserts, taken int) (failed int) {
	for range inserts {
		var err error
		if z.limit() > taken {
			err = errors.New("timeout")
			failed++
		}
		z.learn(z.limit(), true, err)
	}
	return failed
}

func TestAnInsertsSizeSettlesAndRecovers(t *testing.T) {
	z := &insertSize{bytes: mostInsert, most: mostInsert, patience: leastPatience}
	if failed := failures(z, 5000, 100_000); failed > 20 || z.limit() < 50_000 {
		t.Errorf("%d inserts failed, and the size is %d", failed, z.limit())
	}

	failures(z, 20, 0)
	failures(z, 30, mostInsert)
	z.learn(mostInsert, true, errors.New("code: 252, message: Too many parts (3000)"))
	if z.limit() != mostInsert {
		t.Errorf("after an outage the size is %d", z.limit())
	}
}
