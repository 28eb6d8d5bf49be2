package plan_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/headcount/headcount/internal/metric"
	"github.com/headcount/headcount/internal/plan"
	"github.com/headcount/headcount/internal/registry"
	"github.com/headcount/headcount/internal/update"
	"github.com/headcount/headcount/test/testrig"
	"github.com/headcount/headcount/test/testrig/inprocess"
)

func TestMain(m *testing.M) { testrig.Main(m) }

func TestAChangedDefinitionIsRefusedUntilRebuilt(t *testing.T) {
	s := inprocess.New(t)
	s.Send(`{"type":"like","item":"a","ts":"2024-03-07T23:30:00Z"}`, `{"type":"like","sku":"b","ts":"2024-03-07"}`)
	s.Drain()
	s.Expect("SELECT count() FROM dead_letters", "[[1]]")
	_, err := s.With("timezone=Europe/Prague").Planner().First(t.Context())
	s.Refused(err, `timezone was "UTC" and is now "Europe/Prague"`, "headcount metric update likes", "headcount metric rebuild likes")
	_, err = s.With("hll.precision=18").Planner().First(t.Context())
	s.Refused(err, "hll.precision was 14 and is now 18", "headcount metric rebuild visitors")
	if strings.Contains(err.Error(), "likes") || strings.Contains(err.Error(), "metric update") {
		t.Errorf("precision is nothing to likes, and no update can change it:\n%v", err)
	}

	s = s.With("fields.item=item,sku")
	s.Refused(s.TryDrain(), "headcount metric rebuild likes")
	updater := update.Updater(s.Planner())
	s.Must(updater.Rebuild(t.Context(), "likes", false))
	s.Must(updater.Rebuild(t.Context(), "comments", false))
	s.Drain()
	s.Expect("SELECT item, score FROM likes_daily ORDER BY item", "[[a 1] [b 1]]")
	s.Expect("SELECT count() FROM dead_letters", "[[0]]")
}

func TestARunningWorkerLeavesOutWhatWasDroppedOrRedefined(t *testing.T) {
	s := inprocess.New(t)
	planner := s.Planner()
	whole, err := planner.First(t.Context())
	s.Must(err)
	s.Define("likes", "")
	s.Define("views", `{"kind":"zset"}`)
	p, err := planner.Next(t.Context())
	s.Must(err)
	if len(p.Metrics) != len(whole.Metrics)-2 || p.Scope() == whole.Scope() {
		t.Errorf("it counts %d metrics of %d", len(p.Metrics), len(whole.Metrics))
	}
	s.Contains(s.Logged(), "not counting a dropped metric", "rebuilt with other settings")

	_, err = planner.Register(t.Context(), metric.Definition{Name: "likes", Kind: "zset"})
	s.Refused(err, "was dropped", "headcount metric rebuild likes")
	for _, m := range p.Metrics {
		s.Define(m.Name, "")
	}
	_, err = planner.Next(t.Context())
	s.Refused(err, "every configured metric was dropped or redefined")
}

func TestOldWorkersFollowWhatTheyCan(t *testing.T) {
	const (
		view      = `{"type":"page_view","page":"/","ts":"2024-03-07","agent":"bot","user":%d}`
		spellings = "types: {page_view: [page_view, pv]}\n"
	)
	old := inprocess.New(t).WithFile(spellings + "ignore: {bots: {field: agent, equals: [bot]}}")
	old.Send(fmt.Sprintf(view, 1))
	old.Drain()

	// The update takes the rule away, and brings a secret that the old workers lack.
	s := old.WithFile(spellings + "audit: {ids: hashed}\nid_secret: swordfish")
	_, err := update.Updater(s.Planner()).Update(t.Context(), update.Options{})
	s.Must(err)
	s.Send(fmt.Sprintf(view, 2))
	old.Drain()
	s.Contains(old.Logged(), "follows the stored definition", "restart this worker with id_secret")
	s.Drain()
	s.Expect("SELECT pv, uv FROM uv_daily WHERE page = ''", "[[2 2]]")
}

func TestWhatAllOfAMetricsDaysMustShare(t *testing.T) {
	for _, c := range []struct {
		was, is metric.Definition
		want    string
	}{
		{metric.Definition{Kind: "zset"}, metric.Definition{Kind: "hll"}, "its kind was zset and is now hll"},
		{metric.Definition{Kind: "zset"}, metric.Definition{Kind: "zset", Scale: 2}, "its scale was 0 and is now 2"},
		{metric.Definition{Kind: "histogram"}, metric.Definition{Kind: "histogram", Scale: 2}, ""},
		{metric.Definition{Kind: "zset"}, metric.Definition{Kind: "zset", Every: 60}, ""},
	} {
		h := &registry.History{Revisions: []registry.Revision{{Definition: c.was, Live: true}}}
		if got := plan.FixedDifference(h, c.is); got != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}
