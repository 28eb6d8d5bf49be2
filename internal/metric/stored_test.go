package metric

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/headcount/headcount/internal/format/schema"
)

// Ids are hashes of these texts, and settings are compared with them. So they may never change.
const (
	plainText = `{"kind":"zset","types":["like"],"fields.type":{"paths":null},"fields.ts":{"paths":null},` +
		`"fields.site":{"paths":null},"timezone":"UTC"`
	wholeText = `{"kind":"hll","types":["view"],"remove_types":["undo"],` +
		`"fields.type":{"paths":["type"]},"fields.ts":{"paths":["ts"]},"fields.site":{"paths":["site"]},` +
		`"key":{"paths":["url","page"],"optional":true,` +
		`"urls":{"keep_host":true,"keep_query":["q"],"keep_fragment":true,"keep_slash":true},` +
		`"computed":{"page":{"text":"a \u003c b","fields":{"a":{"paths":["a"]},"b":{"paths":["b"]}}}}},` +
		`"member":{"paths":["user"]},"amount":{"paths":["count"]},"author":{"paths":["by"]},"text":{"paths":["text"]},` +
		`"optional":[{"paths":["place"]}],"where":{"text":"a \u003c b","fields":{"a":{"paths":["a"]},"b":{"paths":["b"]}}},` +
		`"scale":2,"by":[{"name":"plan","field":{"paths":["plan"]}}],"every_minutes":60,` +
		`"format":{"type":"tsv","source":"s","message":"m","columns":["c"]},"schema_registry":true,"events_at":"batch","missing":["-"],` +
		`"dedupe":{"id":{"paths":["id"]},"window_ms":5,"max_ids":6},"timezone":"UTC","ts_timezone":"Asia/Tokyo","date_order":"dmy",` +
		`"ts_unit":"ms","ts_tolerance_ms":7,"site_timezones":{"shop":"America/Lima"},"day_starts":"04:00",` +
		`"limits.window_keys":8,"limits.window_cells":9,"limits.combinations":10,` +
		`"hll.precision":14,"audit.sample":0.5,"audit.pages":["/"],"audit.ids":"hashed","reader":3,"hll.estimator":"likelihood"}`
)

// whole has every field set.
func whole() Definition {
	field := func(path string) Field { return Field{Paths: []string{path}} }
	formula := Expression{Text: "a < b", Fields: map[string]Field{"b": field("b"), "a": field("a")}}
	return Definition{
		Kind: "hll", Types: []string{"view"}, RemoveTypes: []string{"undo"},
		Key: Field{Paths: []string{"url", "page"}, Optional: true, Computed: map[string]Expression{"page": formula},
			URL: &URLRules{KeepHost: true, KeepQuery: []string{"q"}, KeepFragment: true, KeepSlash: true}},
		Member: field("user"), Amount: field("count"), Author: field("by"), Text: field("text"), Checked: []Field{field("place")},
		Where: &formula, Scale: 2, By: []Dimension{{Name: "plan", Field: field("plan")}}, Every: 60,
		Input: Input{
			Type: field("type"), Time: field("ts"), Site: field("site"),
			Format:         &schema.Text{Type: "tsv", Source: "s", Message: "m", Columns: []string{"c"}},
			SchemaRegistry: true, EventsAt: "batch", Missing: []string{"-"},
			Dedupe: &Dedupe{ID: field("id"), WindowMillis: 5, MaxIDs: 6}, Reader: Reader3,
			Timezone: "UTC", TSTimezone: "Asia/Tokyo", DateOrder: "dmy", TSUnit: "ms", TSToleranceMillis: 7,
			SiteTimezones: map[string]string{"shop": "America/Lima"}, DayStarts: "04:00",
		},
		WindowKeys: 8, WindowCells: 9, Combinations: 10,
		Precision: 14, Estimator: Likelihood, AuditSample: 0.5, AuditKeys: []string{"/"}, AuditIDs: HashedIDs,
	}
}

func TestTheStoredBytesStayTheSame(t *testing.T) {
	m := whole()
	if read, err := Parse(wholeText, StoredZones{}); err != nil || !reflect.DeepEqual(read, m) {
		t.Errorf("it is read as %+v: %v", read, err)
	}
	m.Name, m.Key.Name, m.Ignore = "visitors", "page", []Filter{{Equals: []string{"bot"}}} // none of which is stored
	named := strings.Replace(wholeText, `{"shop":"America/Lima"}`, `"1557324775562282918"`, 1)
	if got := m.Stored(); got != named || m.SiteTimezones.NameIn(wholeText) != named {
		t.Errorf("got  %s\nwant %s", got, named)
	}
}

func TestAStoredDefinitionKeepsItsReader(t *testing.T) {
	for stored, want := range map[string]ReaderVersion{
		plainText + `}`: Reader1, plainText + `,"reader":2}`: Reader2, plainText + `,"reader":3}`: Reader3,
	} {
		if m, err := Parse(stored, StoredZones{}); err != nil || m.Reader != want || m.Stored() != stored {
			t.Errorf("%s is read as version %d, and stored again as %s: %v", stored, m.Reader, m.Stored(), err)
		}
	}
	settings := Definition{Kind: "zset", Types: []string{"like"}, Input: Input{Timezone: "UTC"}}
	if got := settings.Stored(); got != fmt.Sprintf(`%s,"reader":%d}`, plainText, LatestReader) {
		t.Errorf("settings are stored as %s", got)
	}
	if _, err := Parse(plainText+`,"reader":99}`, StoredZones{}); err == nil {
		t.Error("a later release's definition was read by this release's rules")
	}
}

func TestADefinitionWithNoEstimatorHasRediss(t *testing.T) {
	const old = plainText + `,"hll.precision":14,"reader":2}`
	stored, err := Parse(old, StoredZones{})
	if err != nil || stored.Estimator != Redis || stored.Stored() != old {
		t.Errorf("it has the estimator %q, and is stored again as %s: %v", stored.Estimator, stored.Stored(), err)
	}
	for given, matches := range map[Estimator]bool{"": true, Redis: true, Likelihood: false} {
		settings := stored
		settings.Estimator = given
		settings.Inherit(&stored)
		if got := settings.Stored() == old; got != matches {
			t.Errorf("settings with the estimator %q match: %t", given, got)
		}
	}
}
