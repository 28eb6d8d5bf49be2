package worker

import "testing"

// Of the peers whose metadata agrees in this, only the first rolls up. A drain never does, so it must not be that one.
func TestADrainTakesNoTurnAtRollingUp(t *testing.T) {
	cfg := simBase(t).cfg
	endless, drain := &Worker{cfg: cfg}, &Worker{cfg: cfg, options: Options{Drain: true}}
	if endless.newMetadata(1, 1).rollups == drain.newMetadata(2, 1).rollups {
		t.Error("a drain can keep its peers from rolling up")
	}
	if endless.newMetadata(1, 1).rollups != endless.newMetadata(2, 1).rollups {
		t.Error("peers with the same settings would each roll up")
	}
}
