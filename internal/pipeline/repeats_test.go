package pipeline

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/headcount/headcount/ingest"
	"github.com/headcount/headcount/internal/dedupe"
	"github.com/headcount/headcount/sinks"
)

func like(id int) string { return fmt.Sprintf(`{"type":"like","item":"a","n":%d}`, id) }

func deduped(maxIDs int) settings {
	return settings{"dedupe.id": "n", "dedupe.window": "1h", "dedupe.max_ids": maxIDs}
}

func TestWhichEventsAreRepeats(t *testing.T) {
	late := records(like(1), like(1))
	late[1].Time += (time.Hour + time.Second).Milliseconds()
	for name, c := range map[string]struct {
		log     []ingest.Record
		want    sinks.Tally
		repeats uint64
	}{
		"the same id":        {records(like(1), like(2), like(1)), sinks.Tally{Counted: 2, Ignored: 1}, 1},
		"within one record":  {records(like(1) + like(1) + like(2)), sinks.Tally{Counted: 2, Ignored: 1}, 1},
		"none without an id": {records(`{"type":"like","item":"a"}`, `{"type":"like","item":"a"}`), sinks.Tally{Counted: 2}, 0},
		"of a rejected one":  {records(`{"type":"like","n":1}`, like(1)), sinks.Tally{Rejected: 1, Ignored: 1}, 1},
		"of an ignored one":  {records(`{"type":"other","n":1}`, like(1)), sinks.Tally{Ignored: 2}, 1},
		"one that is wrong":  {records(like(1), `{"type":"like","n":1}`), sinks.Tally{Counted: 1, Ignored: 1}, 1},
		"past the window":    {late, sinks.Tally{Counted: 2}, 0},
	} {
		r := newRig(t, Setup{}, revisions(t, deduped(1000), "likes")...)
		if got := r.count(c.log...); got != c.want || r.Outcomes.Fresh != (Tally{c.want, c.repeats}) {
			t.Errorf("%s: got %+v, and reported %+v", name, got, r.Outcomes.Fresh)
		}
		equal(t, []int64{int64(len(r.Outcomes.Letters)), r.scores(0)["a"]}, []int64{int64(c.want.Rejected), int64(c.want.Counted)})
	}
}

func TestAnIDPastMaxIDsIsForgottenAndReported(t *testing.T) {
	likes := revisions(t, deduped(0), "likes")[0]
	likes.MaxIDs = map[uint64]int{0: 2}
	r := newRig(t, Setup{}, likes)
	equal(t, r.count(records(like(1), like(2), like(3), like(1))...), sinks.Tally{Counted: 4})
	if out := r.Outcomes; out.IDs.Forgotten == 0 || len(out.Shortfalls) != 1 {
		t.Errorf("reported %+v and %+v", out.IDs, out.Shortfalls)
	}
}

// A crashed flush may have stored ids from past the checkpoint. Those must not make their events repeats of themselves.
func TestALaneResumesWithTheIDsBeforeItsCheckpoint(t *testing.T) {
	log, likes := records(like(1), like(2), like(3), like(1), like(3)), revisions(t, deduped(1000), "likes")
	crashed := newRig(t, Setup{}, likes...)
	crashed.count(log[:1]...)
	crashed.count(log[1:]...)
	r := resumedRig(t, Setup{}, likes, 2)
	must(t, r.lane.RestoreTrails(func(_ dedupe.Trail, _ int64, add func(dedupe.Stretch) (bool, error)) error {
		for _, stretch := range slices.Backward(crashed.Outcomes.Stretches) {
			if more, err := add(stretch); !more || err != nil {
				return err
			}
		}
		return nil
	}))
	equal(t, r.count(log[2:]...), sinks.Tally{Counted: 1, Ignored: 2})
}
