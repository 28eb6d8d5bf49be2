package older

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	wire "github.com/ClickHouse/ch-go/proto"
	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/lib/proto"
)

// notSettings are the parameters of a request that ClickHouse's HTTP interface takes for itself.
var notSettings = []string{"query", "database", "default_format", "client_protocol_version", "query_id"}

// Server is a release of ClickHouse behind as much of its HTTP interface as the driver uses.
type Server struct {
	url string

	mu       sync.Mutex
	engine   *engine
	version  string
	upload   string // the file through which rows reach the engine
	failures []string
}

// Start runs one of the Releases until the test ends.
func Start(t testing.TB, release string) *Server {
	s := &Server{engine: startEngine(t, release), upload: filepath.Join(t.TempDir(), "upload")}
	rows, err := s.engine.run("SELECT version() FORMAT TSV")
	s.version = strings.TrimSpace(string(rows))
	if err != nil || !strings.HasPrefix(s.version, release+".") {
		t.Fatalf("want ClickHouse %s, got %q: %v", release, s.version, err)
	}
	listener := httptest.NewServer(s)
	t.Cleanup(listener.Close)
	s.url = listener.URL
	return s
}

// DSN gives a dial more time than usual, as here its greeting must wait for the statements before it.
func (s *Server) DSN(database string) string { return s.url + "/" + database + "?dial_timeout=2m" }

// Failures lists the statements that the engine refused, each with its reason.
func (s *Server) Failures() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.failures)
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	rows, err := s.answer(r)
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	_, _ = w.Write(rows) // the client has left
}

func (s *Server) answer(r *http.Request) ([]byte, error) {
	if err := s.adoptSettings(r); err != nil {
		return nil, err
	}
	statement, err := s.statement(r)
	if err != nil {
		return nil, err
	}
	if strings.HasPrefix(statement, "SELECT displayName()") {
		return s.greeting()
	}
	rows, err := s.engine.run(statement)
	if err != nil {
		s.failures = append(s.failures, fmt.Sprintf("%s\n%v", statement, err))
	}
	return rows, err
}

// adoptSettings gives the engine's one session the request's database and settings. So it refuses a setting that it lacks.
func (s *Server) adoptSettings(r *http.Request) error {
	parameters := r.URL.Query()
	statements := []string{"USE `" + cmp.Or(parameters.Get("database"), "default") + "`"}
	for name := range parameters {
		describesTable := strings.HasSuffix(name, "_format") || strings.HasSuffix(name, "_structure")
		isDeadline := name == "max_execution_time" // the session would hold later statements to one request's
		if !describesTable && !isDeadline && !slices.Contains(notSettings, name) {
			statements = append(statements, fmt.Sprintf("SET %s = '%s'", name, parameters.Get(name)))
		}
	}
	_, err := s.engine.run(strings.Join(statements, "; "))
	return err
}

// statement returns the request's SQL, after handing the engine any rows that came with it.
func (s *Server) statement(r *http.Request) (string, error) {
	if strings.HasPrefix(r.Header.Get("Content-Type"), "multipart/") {
		return s.withExternalTables(r)
	}
	body, err := io.ReadAll(r.Body)
	insert, hasRows := strings.CutSuffix(r.URL.Query().Get("query"), "FORMAT Native")
	if err != nil || !hasRows {
		return insert + string(body), err
	}
	return insert + " " + s.selectUpload(), os.WriteFile(s.upload, body, 0o600)
}

func (s *Server) selectUpload() string {
	return fmt.Sprintf("SELECT * FROM file('%s', Native) SETTINGS schema_inference_use_cache_for_file = 0", s.upload)
}

func (s *Server) withExternalTables(r *http.Request) (statement string, _ error) {
	parts, err := r.MultipartReader()
	if err != nil {
		return "", err
	}
	for {
		part, err := parts.NextPart()
		if errors.Is(err, io.EOF) {
			return statement, nil
		} else if err != nil {
			return "", err
		}
		content, err := io.ReadAll(part)
		if err != nil {
			return "", err
		}
		name := part.FormName()
		if name == "query" {
			statement = string(content)
			continue
		}
		if err := os.WriteFile(s.upload, content, 0o600); err != nil {
			return "", err
		}
		create := fmt.Sprintf("DROP TEMPORARY TABLE IF EXISTS %[1]s; CREATE TEMPORARY TABLE %[1]s AS %s", name, s.selectUpload())
		if _, err := s.engine.run(create); err != nil {
			return "", err
		}
	}
}

// greeting claims revision 0 of the protocol, whose blocks are the plain Native that the engine writes.
func (s *Server) greeting() ([]byte, error) {
	block := proto.NewBlock()
	var encoded wire.Buffer
	err := errors.Join(
		block.AddColumn("name", "String"), block.AddColumn("version", "String"),
		block.AddColumn("revision", "UInt32"), block.AddColumn("timezone", "String"),
		block.Append("chdb", s.version, uint32(0), "UTC"),
		block.Encode(&encoded, clickhouse.ClientTCPProtocolVersion))
	return encoded.Buf, err
}
