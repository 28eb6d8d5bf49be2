package update

import (
	"strings"
	"testing"

	"github.com/headcount/headcount/internal/metric"
	"github.com/headcount/headcount/internal/registry"
)

func TestWhatGoesWrongWhereTwoDefinitionsMeet(t *testing.T) {
	const march2 = 19784
	inUTC := metric.Definition{Input: metric.Input{Timezone: "UTC"}}
	h := &registry.History{Revisions: []registry.Revision{{Definition: inUTC, Live: true}}}
	for want, input := range map[string]metric.Input{
		"15:00 to 2024-03-02 00:00 UTC are counted twice": {Timezone: "Asia/Tokyo"},
		"00:00 to 2024-03-02 05:00 UTC are not counted":   {Timezone: "America/Lima"},
		`so events of "shop" from`:                        {Timezone: "UTC", SiteTimezones: map[string]string{"shop": "Asia/Tokyo"}},
		"times are now read in another way":               {Timezone: "UTC", TSUnit: "ms"},
		"":                                                {Timezone: "Europe/London"}, // which is UTC in winter
	} {
		m := metric.Definition{Input: input}
		if got := describeSeam(h, m, march2); !strings.Contains(got, want) || (got == "") != (want == "") {
			t.Errorf("got %q, want %q", got, want)
		}
		if got := describeSeam(h, m, 0); got != "" {
			t.Errorf("with no earlier day: %q", got)
		}
	}
}

func TestAnUpdateMovesToTheLatestReader(t *testing.T) {
	settings := metric.Definition{Kind: "zset", Types: []string{"like"}}
	for reader, want := range map[metric.ReaderVersion]string{
		metric.Reader1: "from version 1 of the reader to version 3",
		metric.Reader2: "from version 2 of the reader to version 3",
		metric.Reader3: "",
	} {
		stored := settings
		stored.Reader = reader
		got := strings.Join(changesSince(registry.Revision{Text: stored.Stored()}, settings), "; ")
		if !strings.Contains(got, want) || (got == "") != (want == "") {
			t.Errorf("an update of version %d says %q", reader, got)
		}
	}
}
