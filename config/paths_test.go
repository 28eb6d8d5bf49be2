package config

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

func TestValuePathsHasAllThatDecidesAFigure(t *testing.T) {
	file := filepath.Join(t.TempDir(), "headcount.yaml")
	err := os.WriteFile(file, []byte(`
fields: {type: [kind], ts: [at], site: ["header:site"]}
dedupe: {id: [uuid]}
ignore: {bots: {field: agent, contains: [bot]}}
computed: {label: 'lower(who.name)'}
metrics: {mine: {kind: zset, types: [buy], key: label, amount: price, by: [country], where: 'plan == "pro"', optional: [user]}}
`), 0o600)
	if err != nil {
		t.Fatal(err)
	}
	c, err := Load(file, nil)
	if err != nil {
		t.Fatal(err)
	}
	got := map[string]string{}
	for _, m := range c.Metrics {
		got[m.Name] = fmt.Sprint(m.ValuePaths())
	}
	expect(t, "[[kind] [at] [who name] [who.name] [price] [country] [plan] [uuid] [agent]]", got["mine"])
}
