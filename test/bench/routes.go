package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"strings"
)

// routes is a running `headcount serve`.
type routes struct {
	cmd    *exec.Cmd
	url    string
	client *http.Client
}

func (s *server) serve(ctx context.Context, args ...string) (*routes, error) {
	cmd := exec.CommandContext(ctx, *program, append(args, "serve", "--http.addr=127.0.0.1:0", "--clickhouse.dsn="+s.DSN("default"))...)
	log, err := cmd.StderrPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	r := &routes{cmd: cmd, client: &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: clients}}}
	line, _ := bufio.NewReader(log).ReadString('\n')
	_, url, serving := strings.Cut(line, "url=")
	if !serving {
		r.stop()
		return nil, fmt.Errorf("serve: %s", line)
	}
	r.url = strings.TrimRight(url, "/\n")
	return r, nil
}

func (r *routes) stop() {
	_ = r.cmd.Process.Kill()
	_ = r.cmd.Wait()
}

func (r *routes) get(ctx context.Context, path string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, "GET", r.url+path, nil)
	if err != nil {
		return nil, err
	}
	answer, err := r.client.Do(request)
	if err != nil {
		return nil, err
	}
	defer answer.Body.Close()
	body, err := io.ReadAll(answer.Body)
	if answer.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s: %s", path, body)
	}
	return body, err
}
