package registry

import (
	"testing"

	"github.com/headcount/headcount/sinks"
)

func TestPositionAndResume(t *testing.T) {
	const era = 1 << sinks.OffsetBits
	truncated, recreated := Cut{Partition: 0, At: 50}, Cut{Partition: -1}
	for name, c := range map[string]struct {
		before, after    []Cut // the cuts made before and after the checkpoint
		partition        int32
		offset, position int64
		resume           int64
		epoch            int32
	}{
		"no cut":                  {nil, nil, 0, 70, 70, 70, 3},
		"cut below":               {nil, []Cut{truncated}, 0, 70, 70, 50, -1},
		"cut above":               {nil, []Cut{truncated}, 0, 49, 49, 49, 3},
		"another partition's cut": {nil, []Cut{truncated}, 1, 70, 70, 70, 3},
		"short of a known cut":    {[]Cut{truncated}, nil, 0, 49, 49, 49, 3},
		"at a known cut":          {[]Cut{truncated}, nil, 0, 50, era + 50, 50, 3},
		"re-created since":        {[]Cut{truncated}, []Cut{recreated}, 0, 70, era + 70, 0, -1},
		"past two cuts":           {[]Cut{truncated, recreated}, nil, 1, 5, 2*era + 5, 5, 3},
	} {
		s := Source{TopicID: "a", Cuts: c.before}
		position := s.Position(c.partition, c.offset)
		s.Cuts = append(s.Cuts, c.after...)
		checkpoint := sinks.Checkpoint{Stream: sinks.Stream{Partition: c.partition}, Position: position, LeaderEpoch: 3, TopicID: "a"}
		if offset, epoch := s.Resume(checkpoint); position != c.position || offset != c.resume || epoch != c.epoch {
			t.Errorf("%s: position %d resumes at %d in epoch %d, want %+v", name, position, offset, epoch, c)
		}
		if next := s.Position(c.partition, c.resume); next < position {
			t.Errorf("%s: positions fell from %d to %d", name, position, next)
		}
		checkpoint.TopicID = "b"
		if _, epoch := s.Resume(checkpoint); epoch != -1 {
			t.Errorf("%s: kept another topic's epoch", name)
		}
	}
}
