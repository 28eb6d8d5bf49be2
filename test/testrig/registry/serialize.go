package registry

import (
	"bytes"
	"embed"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/headcount/headcount/test/testrig"
)

// Settings is the configuration under which events give the same figures as plain JSON and in every format and version.
const Settings = `fields:
  user: [who.id, who.name, user]
  place: [labels.place, place]
`

// The version of grpcio-tools, which holds protoc, also settles the major version of the Protobuf library.
const (
	confluentVersion = "2.16.2"
	protocVersion    = "1.86.1"
)

//go:embed serialize.py
var script string

//go:embed schemas
var schemas embed.FS

// Serialize turns JSON events into record values, and registers their schema under the subject TOPIC-value.
//
// The format is avro, protobuf or json, and the version 1 or 2. An event needs a type of docs/events.md, and a ts in milliseconds.
// In version 1 a count has 32 bits. A field that the schema does not name, such as place, goes into the map labels.
func Serialize(t testing.TB, url, topic, format string, version int, events [][]byte) [][]byte {
	t.Helper()
	packages := testrig.Pip(t, "confluent-kafka-"+confluentVersion+"-protoc-"+protocVersion,
		"confluent-kafka[avro,json,protobuf]=="+confluentVersion, "grpcio-tools=="+protocVersion)
	dir := t.TempDir()
	if err := os.CopyFS(dir, schemas); err != nil {
		t.Fatal(err)
	}
	input, err := json.Marshal(events)
	if err != nil {
		t.Fatal(err)
	}
	var complaints bytes.Buffer
	cmd := exec.CommandContext(t.Context(), testrig.Need(t, "python3"), "-c", script, url, topic, format, strconv.Itoa(version))
	cmd.Dir = filepath.Join(dir, "schemas")
	cmd.Env = append(cmd.Environ(), "PYTHONPATH="+packages)
	cmd.Stdin = bytes.NewReader(input)
	cmd.Stderr = &complaints
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("serialize as version %d of %s: %v\n%s", version, format, err, &complaints)
	}
	var values [][]byte
	if err := json.Unmarshal(output, &values); err != nil {
		t.Fatal(err)
	}
	return values
}
