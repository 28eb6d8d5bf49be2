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
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/headcount/headcount/test/testrig"
)

var recordAs = flag.String("record", "", "make the fixture of a release, under this name")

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

func (f fixture) has(name string) bool {
	_, err := os.Stat(filepath.Join(f.dir, name))
	return err == nil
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
	server := s.address()
	if server.Scheme != "http" {
		server.Host = testrig.ClickHouseHTTP(s.t)
	}
	address := "http://" + server.Host + "/?" + url.Values{"database": {s.database()}, "query": {sql}}.Encode()
	res, err := http.Post(address, "application/octet-stream", bytes.NewReader(body))
	noError(s.t, err)
	defer res.Body.Close()
	answer, err := io.ReadAll(res.Body)
	if err != nil || res.StatusCode != http.StatusOK {
		s.t.Fatalf("%s: %v %s", sql, err, answer)
	}
	return answer
}

func (s *site) address() *url.URL {
	address, err := url.Parse(s.dsn)
	noError(s.t, err)
	return address
}

func (s *site) database() string { return strings.TrimPrefix(s.address().Path, "/") }

// beside returns the DSN of another database on the same server.
func (s *site) beside(database string) string {
	other := s.address()
	other.Path = "/" + database
	return other.String()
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
//	go test ./test/e2e -run RecordRelease -record schema10
func TestRecordRelease(t *testing.T) {
	if *recordAs == "" {
		t.Skip("it runs only with -record")
	}
	f := fixture{t, filepath.Join(releasesDir, *recordAs)}
	if f.has(".") {
		t.Fatalf("%s exists, and a release's fixture never changes", f.dir)
	}
	s := bareSite(t, scenarioPartitions)
	s.set("clickhouse.delete_delay", "0s")
	log := s.begin()
	settings := s.playTheLaterPart()
	f.writeLog(s.readOn(log))
	f.write("settings.yaml", []byte(settings))

	inquiries := slices.Concat(s.inquiries(), s.inquiriesOf(laterQuestions, laterViews()), []string{"headcount metric list"})
	answers, err := json.MarshalIndent(s.inquireAll(inquiries), "", " ")
	noError(t, err)
	f.write("answers.json.gz", answers)

	f.writeLines("schema.sql.gz", s.schemaStatements())
	for _, table := range s.tables() {
		if s.cell("SELECT count() FROM "+table) == "0" {
			t.Errorf("the scenario stores nothing in %s, so the fixture would not pin it", table)
		}
		f.write("tables/"+table+".native.gz", s.post("SELECT * FROM "+table+" FORMAT Native", nil))
	}
	f.writeLines("names.txt", s.names())
	f.writeExamples()
}

var readFrom = regexp.MustCompile(`(?:FROM|JOIN) (?:` + databaseMark + `\.)?(\w+)`)

// schemaStatements puts each after those that it needs.
func (s *site) schemaStatements() (ordered []string) {
	const sql = "SELECT name, create_table_query FROM system.tables WHERE database = currentDatabase() ORDER BY engine = 'View', name"
	rows, waiting := testrig.Query(s.t, s.dsn, sql), map[string]string{}
	for _, row := range rows {
		waiting[row[0]] = strings.ReplaceAll(row[1], s.database(), databaseMark)
	}
	var add func(name string)
	add = func(name string) {
		statement, waits := waiting[name]
		if !waits {
			return
		}
		delete(waiting, name)
		for _, needed := range readFrom.FindAllStringSubmatch(statement, -1) {
			add(needed[1])
		}
		ordered = append(ordered, statement)
	}
	for _, row := range rows {
		add(row[0])
	}
	return ordered
}

func (f fixture) writeLog(log []logged) {
	var lines []string
	for _, record := range log {
		line, err := json.Marshal(record)
		noError(f.t, err)
		lines = append(lines, string(line))
	}
	f.writeLines("records.jsonl.gz", lines)
}

// log returns the release's records. The first fixture has only their values, which went to the partitions in turn.
func (f fixture) log() (log []logged) {
	if f.has("records.txt.gz") {
		for i, value := range f.readLines("records.txt.gz") {
			log = append(log, logged{Partition: int32(i % scenarioPartitions), Text: value})
		}
		return log
	}
	for _, line := range f.readLines("records.jsonl.gz") {
		var record logged
		noError(f.t, json.Unmarshal([]byte(line), &record))
		log = append(log, record)
	}
	return log
}
