// Package registry runs a real Schema Registry on loopback for tests, and makes records with Confluent's own serializers.
// The server is Apicurio, which has Confluent's API. It needs Java and Python, and Maven and pip on the first use.
package registry

import (
	"context"
	_ "embed"
	"fmt"
	"net/http"
	"path/filepath"
	"testing"
	"time"

	"github.com/headcount/headcount/test/testrig"
)

const (
	runner       = "apicurio-registry-app-2.3.1.Final-runner.jar"
	startTimeout = 3 * time.Minute
)

//go:embed pom.xml
var pom []byte

// Start returns the URL of an empty registry, for this test alone. The URL has a path.
func Start(t testing.TB) string {
	t.Helper()
	testrig.Need(t, "java")
	testrig.Need(t, "mvn")
	dir, err := testrig.Maven("apicurio", pom, "unpack-dependencies")
	if err != nil {
		t.Fatalf("fetch Apicurio: %v", err)
	}
	port := testrig.FreePort(t)
	server, err := testrig.Java(
		"-XX:+UnlockDiagnosticVMOptions", "-XX:-BytecodeVerificationRemote", // Verifying its thousands of classes would slow the start.
		"-Dquarkus.http.host=127.0.0.1", fmt.Sprint("-Dquarkus.http.port=", port),
		"-jar", filepath.Join(dir, runner))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Kill)

	url := fmt.Sprintf("http://127.0.0.1:%d/apis/ccompat/v6", port)
	ctx, cancel := context.WithTimeout(t.Context(), startTimeout)
	defer cancel()
	for !serves(ctx, url) {
		select {
		case <-server.Done():
			t.Fatalf("the registry ended: %v\n%s", server.Wait(), server.Output())
		case <-ctx.Done():
			t.Fatalf("start the registry: %v\n%s", ctx.Err(), server.Output())
		case <-time.After(50 * time.Millisecond):
		}
	}
	return url
}

func serves(ctx context.Context, url string) bool {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url+"/subjects", nil)
	if err != nil {
		return false
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	return response.StatusCode == http.StatusOK
}
