package hll

import "github.com/headcount/headcount/internal/metric"

// audit chooses the keys that are also counted exactly. Every worker makes the same choice.
type audit struct {
	below  uint64 // of 2^32
	pinned map[string]bool
	off    bool
}

func newAudit(def *metric.Definition) *audit {
	a := &audit{below: uint64(def.AuditSample * (1 << 32)), pinned: map[string]bool{}, off: def.AuditIDs == metric.NoIDs}
	for _, key := range def.AuditKeys {
		a.pinned[def.Reader.Spell(key)] = true
	}
	return a
}

func (a *audit) covers(key []byte) bool {
	return !a.off && (len(key) == 0 || murmur64A(key)>>32 < a.below || len(a.pinned) > 0 && a.pinned[string(key)])
}
