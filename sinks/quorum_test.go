package sinks

import (
	"testing"
	"time"

	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/test/testrig"
)

// The embedded engine cannot write to a Replicated table, so this only shows what the server is asked for.
func TestReplicatedInsertsAskForAQuorum(t *testing.T) {
	dsn := testrig.ClickHouse(t)
	must(t, open(t, dsn).Migrate(t.Context()))
	for _, c := range []struct {
		replicated       bool
		parameters, want string
	}{{false, "", "0 true"}, {true, "", "auto true"}, {true, "?insert_quorum=3&insert_quorum_parallel=0", "3 true"}} {
		s, err := Open(config.ClickHouse{DSN: config.Secret(dsn + c.parameters), Cluster: "c",
			Replicated: c.replicated, Timeout: time.Minute})
		must(t, err)
		var got string
		const asked = "SELECT concat(toString(getSetting('insert_quorum')), ' ', toString(getSetting('insert_quorum_parallel')))"
		must(t, s.conn.QueryRow(t.Context(), asked).Scan(&got))
		must(t, s.Close())
		if got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func TestALateRivalCannotReplaceTheChosenMaxIDs(t *testing.T) {
	r := newRig(t, testrig.ClickHouse(t))
	seen := r.registry()
	for maxIDs := 5000; maxIDs < 5008; maxIDs++ { // of which some have a higher id than the first
		must(t, r.ChooseMaxIDs(t.Context(), seen, 1, maxIDs))
	}
	if got := r.registry().MaxIDs(1); got != 5000 {
		t.Errorf("got %d", got)
	}
}
