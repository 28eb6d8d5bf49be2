package sinks

import (
	"strings"
	"testing"
)

// With any change to the views, raise viewsVersion or add a migration. Then put the new digest here.
func TestViewsVersionFollowsTheViews(t *testing.T) {
	digests := map[[2]int]uint64{{16, 4}: 14968020938387772022}
	l := layout{database: "headcount"}
	views := &Schema{layout: l, sql: l.bind(parsed(), l.name)}
	if got := Digest(strings.Fields(views.viewScript())...); got != digests[[2]int{len(migrations), viewsVersion}] {
		t.Errorf("the views of schema version %d and viewsVersion %d have the digest %d", len(migrations), viewsVersion, got)
	}
}

// A released database has run these files as they were.
func TestReleasedMigrationsAreUnchanged(t *testing.T) {
	for version, digest := range map[int]uint64{3: 545985928532807790, 9: 15957798329100855616} {
		var texts []string
		for _, file := range migrations[:version] {
			texts = append(texts, sources[file])
		}
		if got := Digest(texts...); got != digest {
			t.Errorf("the first %d migrations have the digest %d; change the schema with a new file", version, got)
		}
	}
}
