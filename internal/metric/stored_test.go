package metric

import (
	"strings"
	"testing"
)

func TestAStoredDefinitionKeepsItsReader(t *testing.T) {
	settings := metric.Definition{Kind: "zset", Types: []string{"like"}, Timezone: "UTC"}
	const start = `{"kind":"zset","types":["like"],"fields.type":{"paths":null},"fields.ts":{"paths":null},` +
		`"fields.site":{"paths":null},"timezone":"UTC"`
	other := settings
	other.Timezone = "Asia/Tokyo"
	for stored, want := range map[string]struct {
		reader metric.ReaderVersion
		change string
	}{
		start + `}`:            {metric.Reader1, "from version 1 of the reader to version 3"},
		start + `,"reader":2}`: {metric.Reader2, "from version 2 of the reader to version 3"},
		start + `,"reader":3}`: {metric.Reader3, ""},
	} {
		m, err := readDefinition(stored)
		if err != nil || m.Reader != want.reader || definition(m) != stored {
			t.Errorf("%s is read as version %d, and stored again as %s: %v", stored, m.Reader, definition(m), err)
		}
		if !defines(stored, settings) || defines(stored, other) {
			t.Errorf("%s matches the wrong settings", stored)
		}
		change := strings.Join(changesSince(revision.Revision{Definition: stored}, settings), "; ")
		if !strings.Contains(change, want.change) || want.change == "" && change != "" {
			t.Errorf("an update of %s says %q", stored, change)
		}
	}
	if _, err := readDefinition(start + `,"reader":99}`); err == nil {
		t.Error("a later release's definition was read by this release's rules")
	}
}
