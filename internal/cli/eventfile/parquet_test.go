package eventfile

import (
	"bytes"
	"encoding/json"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/headcount/headcount/config"
)

func TestParquetFromAFileAStreamOrGzip(t *testing.T) {
	content, err := os.ReadFile("../parquetfile/testdata/clickhouse_24.parquet")
	if err != nil {
		t.Fatal(err)
	}
	temporary := t.TempDir()
	t.Setenv("TMPDIR", temporary)
	for _, r := range []io.Reader{bytes.NewReader(content), bytes.NewBuffer(content), strings.NewReader(zipped(string(content)))} {
		var got string
		err := Reader{Config: load(t, nil), Warn: func(string) {},
			Each: func(_ int, value []byte) error { got += string(value); return nil }}.Read(r)
		if err != nil || !strings.HasPrefix(got, `{"at":1709805600,"ts":"2024-03-07",`) {
			t.Errorf("%T gives %s, %v", r, got, err)
		}
	}
	if left, _ := os.ReadDir(temporary); len(left) > 0 {
		t.Errorf("%v is left behind", left)
	}
}

// table has one row, in which each column's value is its name.
func table(t testing.TB, names ...string) []byte {
	group, row := parquet.Group{}, map[string]any{}
	for _, name := range names {
		group[name] = parquet.Optional(parquet.String())
		if name != "null" {
			row[name] = name
		}
	}
	var file bytes.Buffer
	if err := parquet.Write(&file, []map[string]any{row}, parquet.NewSchema("event", group)); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func readAt(t *testing.T, cfg *config.Config, path string, content []byte) (events, warnings string) {
	t.Helper()
	err := Reader{Config: cfg, Path: path, Warn: func(message string) { warnings += message }, Each: func(_ int, value []byte) error {
		events += string(value)
		return nil
	}}.Read(bytes.NewReader(content))
	if err != nil {
		t.Fatal(err)
	}
	return events, warnings
}

func TestParquetColumnsAndFoldersFollowTheFields(t *testing.T) {
	cfg := load(t, map[string]any{"fields.user": "userId", "fields.page": "url,page.path", "fields.item": "sku,product", "fields.ts": "dt"})
	unread := func(name string) string {
		return `no field is read from the columns ["` + name + `"]; if one should be, name it in a setting such as fields.user`
	}
	for _, c := range []struct {
		path, columns, want, warning string
	}{
		{"", "dt,user_id", `{"dt":"dt","userId":"user_id"}`, ""},
		{"", "Type ,ts,user", `{"type":"Type ","dt":"ts","userId":"user"}`, ""},
		{"", "DT,userId,user_id", `{"DT":"DT","userId":"userId","user_id":"user_id"}`, unread("user_id")},
		{"", "dt,visitor", `{"dt":"dt","visitor":"visitor"}`, unread("visitor")},
		{"", "item,page,product", `{"item":"item","page":"page","product":"product"}`, unread("item") + noTime},
		{"site/year=2024/site=a%2Fb/ts=2024-03-07/type=x", "type", `{"type":"type","site":"a/b","dt":"2024-03-07"}`, ""},
		{"site=a/site=100%/dt=1/0.parquet", "null", `{"site":"100%","dt":"1"}`, unread("null")},
		{"site=__HIVE_DEFAULT_PARTITION__/dt=1/0.parquet", "dt", `{"dt":"dt"}`, ""},
	} {
		if got, warning := readAt(t, cfg, c.path, table(t, strings.Split(c.columns, ",")...)); got != c.want || warning != c.warning {
			t.Errorf("%s with %s gives %s and %q", c.path, c.columns, got, warning)
		}
	}
	got, warning := readAt(t, cfg, "site=a/0.json", []byte(like))
	if got != like || !strings.Contains(warning, "folder's site is not read") {
		t.Errorf("got %s and %q", got, warning)
	}
}

func FuzzFolders(f *testing.F) {
	f.Add("site=%22%ff/ts=/user==/0.parquet")
	cfg, content := load(f, nil), table(f, "null")
	f.Fuzz(func(t *testing.T, path string) {
		if got, _ := readAt(t, cfg, path, content); !json.Valid([]byte(got)) {
			t.Errorf("%q is not JSON", got)
		}
	})
}
