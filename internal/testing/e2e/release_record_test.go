package e2e

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"flag"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/headcount/headcount/internal/testing/testrig"
)

var (
	recordAs     = flag.String("record", "", "make the fixture of a release, under this name")
	recordSource = flag.String("source", "../../..", "with -record and -binary, the checkout that the program was built from")
)

const (
	releasesDir = "testdata/releases"
	// databaseMark stands for the database's name in a fixture's schema.
	databaseMark = "DATABASE_NAME"
)

// fixture is the folder that holds what one release stored, answered and named.
type fixture struct {
	t   *testing.T
	dir string
}

func eachRelease(t *testing.T, test func(*testing.T, fixture)) {
	dirs, err := os.ReadDir(releasesDir)
	if err != nil || len(dirs) == 0 {
		t.Fatal("no fixture of a release:", err)
	}
	for _, dir := range dirs {
		t.Run(dir.Name(), func(t *testing.T) { test(t, fixture{t, filepath.Join(releasesDir, dir.Name())}) })
	}
}

func (f fixture) write(name string, content []byte) {
	if strings.HasSuffix(name, ".gz") {
		var packed bytes.Buffer
		w := gzip.NewWriter(&packed)
		_, err := w.Write(content)
		noError(f.t, err)
		noError(f.t, w.Close())
		content = packed.Bytes()
	}
	path := filepath.Join(f.dir, name)
	noError(f.t, os.MkdirAll(filepath.Dir(path), 0o755))
	noError(f.t, os.WriteFile(path, content, 0o644))
}

func (f fixture) read(name string) []byte {
	content, err := os.ReadFile(filepath.Join(f.dir, name))
	noError(f.t, err)
	if !strings.HasSuffix(name, ".gz") {
		return content
	}
	r, err := gzip.NewReader(bytes.NewReader(content))
	noError(f.t, err)
	content, err = io.ReadAll(r)
	noError(f.t, err)
	return content
}

func (f fixture) writeLines(name string, lines []string) {
	f.write(name, []byte(strings.Join(lines, "\n")+"\n"))
}

func (f fixture) readLines(name string) []string {
	return strings.Split(strings.TrimSuffix(string(f.read(name)), "\n"), "\n")
}

// list returns the names of the files in one of the fixture's folders, less their ending.
func (f fixture) list(folder, ending string) (names []string) {
	files, err := os.ReadDir(filepath.Join(f.dir, folder))
	noError(f.t, err)
	for _, file := range files {
		names = append(names, strings.TrimSuffix(file.Name(), ending))
	}
	return names
}

// post runs a statement over HTTP, which can carry rows in ClickHouse's own formats.
func (s *site) post(sql string, body []byte) []byte {
	s.t.Helper()
	server := strings.TrimSuffix(s.dsn, s.database())
	if !strings.HasPrefix(server, "http://") {
		server = "http://" + testrig.ClickHouseHTTP(s.t) + "/"
	}
	address := server + "?" + url.Values{"database": {s.database()}, "query": {sql}}.Encode()
	res, err := http.Post(address, "application/octet-stream", bytes.NewReader(body))
	noError(s.t, err)
	defer res.Body.Close()
	answer, err := io.ReadAll(res.Body)
	if err != nil || res.StatusCode != http.StatusOK {
		s.t.Fatalf("%s: %v %s", sql, err, answer)
	}
	return answer
}

func (s *site) database() string { return s.dsn[strings.LastIndexByte(s.dsn, '/')+1:] }

// beside returns the DSN of another database on the same server.
func (s *site) beside(database string) string {
	return strings.TrimSuffix(s.dsn, s.database()) + database
}

// tables lists those that hold rows.
func (s *site) tables() (names []string) {
	const sql = "SELECT name FROM system.tables WHERE database = currentDatabase() AND engine LIKE '%MergeTree' ORDER BY name"
	for _, row := range testrig.Query(s.t, s.dsn, sql) {
		names = append(names, row[0])
	}
	return names
}

// TestRecordRelease makes a fixture. Run it once for each release, and never change what it wrote:
//
//	go test ./internal/testing/e2e -run RecordRelease -record schema4
func TestRecordRelease(t *testing.T) {
	if *recordAs == "" {
		t.Skip("it runs only with -record")
	}
	f := fixture{t, filepath.Join(releasesDir, *recordAs)}
	if _, err := os.Stat(f.dir); err == nil {
		t.Fatalf("%s exists, and a release's fixture never changes", f.dir)
	}
	s := bareSite(t, scenarioPartitions)
	f.writeLines("records.txt.gz", s.fill())
	f.write("settings.yaml", []byte(scenarioSettings))

	answers, err := json.MarshalIndent(s.inquireAll(s.inquiries()), "", " ")
	noError(t, err)
	f.write("answers.json.gz", answers)

	// Each statement follows those that it needs: tables, the view that the others read, and then the others.
	var schema []string
	for _, row := range testrig.Query(t, s.dsn, "SELECT create_table_query FROM system.tables WHERE database = currentDatabase() "+
		"ORDER BY engine = 'View', name != 'metrics', name") {
		schema = append(schema, strings.ReplaceAll(row[0], s.database(), databaseMark))
	}
	f.writeLines("schema.sql.gz", schema)
	for _, table := range s.tables() {
		f.write("tables/"+table+".native.gz", s.post("SELECT * FROM "+table+" FORMAT Native", nil))
	}

	f.writeLines("names.txt", s.names())
	for _, p := range publicPackages(t, *recordSource) {
		f.write("api/"+p.Name()+".txt", declarations(p))
	}
}
