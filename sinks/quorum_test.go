package sinks_test

import (
	"fmt"
	"testing"

	"github.com/headcount/headcount/test/testrig/inprocess"
)

// The embedded engine cannot write to a Replicated table, so this only shows what the server is asked for.
func TestReplicatedInsertsAskForAQuorum(t *testing.T) {
	s := inprocess.New(t)
	for _, c := range []struct {
		replicated       bool
		parameters, want string
	}{{false, "", "0 true"}, {true, "", "auto true"}, {true, "?insert_quorum=3&insert_quorum_parallel=0", "3 true"}} {
		db := inprocess.On(t, s.DSN+c.parameters, "clickhouse.cluster=c", fmt.Sprint("clickhouse.replicated=", c.replicated)).DB
		var got string
		const asked = "SELECT concat(toString(getSetting('insert_quorum')), ' ', toString(getSetting('insert_quorum_parallel')))"
		s.Must(db.Conn().QueryRow(t.Context(), asked).Scan(&got))
		if got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}
