package pipeline

import (
	"testing"

	"github.com/headcount/headcount/internal/registry"
)

func TestAStrayIsRejectedOnALaneThatLacksTheEarlierRevision(t *testing.T) {
	earlier := revisions(t, nil, "likes")[0]
	later := earlier
	later.ID, later.Days.From, later.DateOrder = 100, august2+100, "mdy"
	r := resumedRig(t, Setup{}, []registry.Counted{later, earlier}, -1)
	r.count(records(
		`{"type":"like","item":"a","ts":"08/01/1999"}`,
		`{"type":"like","item":"a","ts":"1999-08-01"}{"type":"like","item":"a","ts":"08/01/1999"}`,
		`{"type":"like","ts":"1999-08-01"}`, // the earlier revision answers for this itself
	)...)
	letters := r.Outcomes.Letters
	if len(letters) != 2 || letters[0].Position != 0 || letters[1].Event != 2 || letters[1].Metrics[0] != later.ID {
		t.Errorf("got %+v", letters)
	}
}
