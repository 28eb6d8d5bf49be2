package e2e

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/headcount/headcount/test/testrig/recount"
)

func TestCases(t *testing.T) {
	files, _ := filepath.Glob("../../testdata/cases/*.json")
	if len(files) == 0 {
		t.Fatal("no case files")
	}
	for _, file := range files {
		var cases []struct {
			Name       string
			Partitions int
			Settings   map[string]string
			Config     json.RawMessage
			Records    []json.RawMessage
			Right      map[string][][]any
		}
		content, _ := os.ReadFile(file)
		decoder := json.NewDecoder(bytes.NewReader(content))
		decoder.UseNumber()
		if err := decoder.Decode(&cases); err != nil {
			t.Fatal(err)
		}
		for _, c := range cases {
			t.Run(c.Name, func(t *testing.T) {
				t.Parallel()
				s := newSite(t, cmp.Or(c.Partitions, 2))
				for key, value := range c.Settings {
					s.set(key, value)
				}
				if c.Config != nil {
					s.configure(string(c.Config))
				}
				var values []string
				for _, record := range c.Records {
					value := string(record)
					_ = json.Unmarshal(record, &value) // a string is sent as it stands
					var encoded struct {
						Bytes []byte `json:"$base64"`
					}
					if json.Unmarshal(record, &encoded) == nil && encoded.Bytes != nil {
						value = string(encoded.Bytes)
					}
					values = append(values, value)
				}
				s.send(values...)
				s.drain()
				for sql, rows := range c.Right {
					want := make([][]string, len(rows))
					for i, row := range rows {
						for _, cell := range row {
							want[i] = append(want[i], fmt.Sprint(cell))
						}
					}
					recount.Same(t, s.dsn, want, sql)
				}
			})
		}
	}
}
