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
	"testing"

	"github.com/headcount/headcount/test/testrig"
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

// startEngine starts a process that ends when its input closes, as it does however the test ends.
func startEngine(t testing.TB, release string) *engine {
	python := testrig.Need(t, "python3")
	packages := testrig.Pip(t, "chdb-python-"+Releases[release], "--no-deps", "chdb=="+Releases[release])
	cmd := exec.Command(python, "-c", script, packages, t.TempDir())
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
