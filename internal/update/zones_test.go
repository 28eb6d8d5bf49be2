package update_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/headcount/headcount/internal/metric"
	"github.com/headcount/headcount/internal/query"
	"github.com/headcount/headcount/internal/registry"
	"github.com/headcount/headcount/internal/update"
	"github.com/headcount/headcount/test/testrig/inprocess"
)

func inTokyo(sites int) string {
	var zones []string
	for i := range sites {
		zones = append(zones, fmt.Sprintf("tenant%d=Asia/Tokyo", i))
	}
	return "site_timezones=" + strings.Join(zones, ",")
}

func TestAddingASiteStoresAndTellsOnlyThat(t *testing.T) {
	base, ctx := inprocess.New(t), t.Context()
	s := base.With(inTokyo(200))
	// Release 0.2.0 spelled the zones out in each definition.
	likes, err := s.Config().Metric("likes")
	s.Must(err)
	released := strings.Replace(likes.Stored(), metric.JSON(likes.SiteTimezones), metric.JSON(map[string]string(likes.SiteTimezones)), 1)
	s.Define("likes", released)
	const evening = `{"type":"like","item":"a","site":"tenant%d","ts":"2024-03-07T20:00:00Z"}`
	s.Send(fmt.Sprintf(evening, 0), fmt.Sprintf(evening, 200))
	s.Drain()
	const days = "SELECT site, day FROM likes_daily ORDER BY site"
	s.Expect(days, "[[tenant0 2024-03-08] [tenant200 2024-03-07]]")
	if changes := s.Update(""); len(changes) > 0 {
		t.Errorf("nothing has changed, but: %s", changes[0].Summary())
	}

	more := base.With(inTokyo(201))
	const added = `(site_timezones adds "tenant200" in Asia/Tokyo)`
	s.Refused(more.TryDrain(), added)
	s.Contains(more.Update("")[0].Summary(), added)
	s.Drain() // with the old settings, so by what is stored
	s.Expect(days, "[[tenant0 2024-03-08] [tenant200 2024-03-08]]")
	s.Expect("SELECT kind FROM registry WHERE body LIKE '%tenant7%' ORDER BY kind", "[[metric] [zones]]")

	reader, err := query.Open(s.Config().ClickHouse)
	s.Must(err)
	defer reader.Close()
	stored, err := reader.Stored(ctx, "likes")
	s.Must(err)
	s.Contains(stored.Rule.Zone("tenant7")+" "+stored.Rule.Zone("tenant200"), "Asia/Tokyo Asia/Tokyo")

	changes, err := updater(base.With("site_timezones=tenant0=America/Lima")).Update(ctx, update.Options{DryRun: true})
	s.Must(err)
	s.Contains(changes[0].Summary(), `moves "tenant0" from Asia/Tokyo to America/Lima, and drops "tenant1"`, "and 191 more sites)")

	s.Must(s.Registry().Put(ctx, s.DB, "source", "other", `{"id":"1"}`))
	s.Must(s.Registry().Put(ctx, s.DB, "source", "other", `{"id":"2"}`))
	if stamp, err := registry.ReadStamp(ctx, s.DB); err != nil || stamp != s.Registry().Stamp {
		t.Errorf("the server finds the stamp %v, and not %v: %v", stamp, s.Registry().Stamp, err)
	}

	s.Lose("registry", "kind = 'zones' AND NOT JSONHas(body, 'base')")
	s.Refused(s.TryDrain(), "lost its site_timezones")
}
