package erasure

import (
	"fmt"
	"strings"
	"testing"

	"github.com/headcount/headcount/internal/metric"
)

func TestAShortIDIsRefusedWhereItMayBeSomethingElses(t *testing.T) {
	in := func(name, path string) *StoredField { return &StoredField{metric.Named{Paths: []string{path}}, name} }
	user, team, item := in("visitors", "user"), in("goals", "team"), in("likes", "item")
	onTwoSites := map[Occurrence]bool{{"7", "shop", user}: true, {"7", "blog", user}: true}
	for name, c := range map[string]struct {
		request Request
		found   map[Occurrence]bool
		letters [][]Mention
		earlier []*Erasure
		want    string
	}{
		"one site":                  {found: map[Occurrence]bool{{"7", "shop", user}: true, {"7", "blog", item}: false}},
		"two sites":                 {found: onTwoSites, want: `["blog" "shop"]`},
		"two sites, one named":      {request: Request{Sites: []string{"shop"}}, found: onTwoSites},
		"two sites, both meant":     {request: Request{AllSites: true}, found: onTwoSites},
		"a long id":                 {found: map[Occurrence]bool{{"a@b", "shop", user}: true, {"a@b", "blog", team}: true}},
		"a field of who knows what": {found: map[Occurrence]bool{{"7", "shop", team}: false}, want: `"team" of goals`},
		"the same, on another site": {request: Request{Sites: []string{"blog"}}, found: map[Occurrence]bool{{"7", "shop", team}: false}},
		"a letter of another site": {found: map[Occurrence]bool{{"7", "shop", user}: true},
			letters: [][]Mention{{{ID: "7", Site: "blog", HasSite: true}}}, want: "--all-sites"},
		"a second run": {request: Request{IDs: []string{"7"}}, found: map[Occurrence]bool{{"7", "blog", user}: true},
			earlier: []*Erasure{erasureOf(&Scope{Sites: []string{"shop"}}, "7")}, want: "has or had"},
	} {
		f := &findings{request: c.request, fields: fields{Layout: layout, Things: []string{"item"}},
			occurrences: c.found, letters: c.letters, earlier: NewSet(testKeys, c.earlier)}
		if err := f.refusal(); (err == nil) != (c.want == "") || !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
}
