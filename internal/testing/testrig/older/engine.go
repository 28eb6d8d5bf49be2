// Package older runs the long-term releases of ClickHouse that most users have.
//
// Their makers publish them as the Python package chdb, which cannot listen on a port.
// So this package answers the driver's HTTP requests, and hands each statement to that engine.
package older

import (
	_ "embed"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/headcount/headcount/internal/testing/testrig"
)

// Releases gives the version of chdb that holds each release of ClickHouse.
var Releases = map[string]string{"24.8": "3.3.0", "25.8": "3.7.2"}

//go:embed engine.py
var script string

// engine runs one statement at a time.
type engine struct {
	statements *json.Encoder
	answers    *json.Decoder
}

// install downloads a version of chdb once, and returns its folder.
func install(t testing.TB, python, version string) string {
	cache, err := os.UserCacheDir()
	if err != nil {
		t.Fatal(err)
	}
	dir := filepath.Join(cache, "headcount", "chdb-python-"+version)
	if _, err := os.Stat(dir); err == nil {
		return dir
	}
	partial := dir + ".partial"
	pip := exec.Command(python, "-m", "pip", "install", "--upgrade", "--no-deps", "--only-binary=:all:",
		"--target", partial, "chdb=="+version)
	if out, err := pip.CombinedOutput(); err != nil {
		t.Fatalf("install chdb %s: %v\n%s", version, err, out)
	}
	if err := os.Rename(partial, dir); err != nil {
		t.Fatal(err)
	}
	return dir
}

// startEngine starts a process that ends when its input closes, as it does however the test ends.
func startEngine(t testing.TB, release string) *engine {
	python := testrig.Need(t, "python3")
	cmd := exec.Command(python, "-c", script, install(t, python, Releases[release]), t.TempDir())
	cmd.Stderr = os.Stderr
	input, inputErr := cmd.StdinPipe()
	output, outputErr := cmd.StdoutPipe()
	if err := errors.Join(inputErr, outputErr, cmd.Start()); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = input.Close()
		_, _ = io.Copy(io.Discard, output)
		_ = cmd.Wait() // every answer has been read
	})
	return &engine{json.NewEncoder(input), json.NewDecoder(output)}
}

// run returns the statement's rows in the format Native.
func (e *engine) run(statement string) ([]byte, error) {
	if err := e.statements.Encode(statement); err != nil {
		return nil, err
	}
	var answer struct {
		Rows  []byte
		Error string
	}
	if err := e.answers.Decode(&answer); err != nil {
		return nil, err
	}
	if answer.Error != "" {
		return nil, errors.New(answer.Error)
	}
	return answer.Rows, nil
}
