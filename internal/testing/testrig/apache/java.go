package apache

import (
	"crypto/sha256"
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"

	"github.com/headcount/headcount/internal/testing/testrig"
)

//go:embed pom.xml
var pom []byte

const copyJars = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies"

// These favour a quick start and a small footprint over peak speed.
var jvmFlags = []string{
	"-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData",
	"-Djava.net.preferIPv4Stack=true", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
}

// Java runs a class or a source file with Kafka's jars on the class path.
func Java(args ...string) (*testrig.Process, error) {
	java, err := exec.LookPath("java")
	if err != nil {
		return nil, fmt.Errorf("%w; install a JDK of version 17 or later", err)
	}
	dir, err := jars()
	if err != nil {
		return nil, fmt.Errorf("fetch Apache Kafka: %w", err)
	}
	return testrig.Start(nil, java, slices.Concat(jvmFlags, []string{"-cp", filepath.Join(dir, "*")}, args)...)
}

// jars returns the directory of the jars, which Maven fetches on the first use.
var jars = sync.OnceValues(func() (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	cache = filepath.Join(cache, "headcount")
	sum := sha256.Sum256(pom)
	dir := filepath.Join(cache, fmt.Sprintf("kafka-%x", sum[:6]))
	if _, err := os.Stat(dir); err == nil {
		return dir, nil
	}
	mvn, err := exec.LookPath("mvn")
	if err != nil {
		return "", fmt.Errorf("%w; install Maven", err)
	}
	if err := os.MkdirAll(cache, 0o755); err != nil {
		return "", err
	}
	// Renamed into place, so that a broken download is never taken for a whole one.
	work, err := os.MkdirTemp(cache, "maven-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(work)
	if err := os.WriteFile(filepath.Join(work, "pom.xml"), pom, 0o600); err != nil {
		return "", err
	}
	cmd := exec.Command(mvn, "--batch-mode", "--quiet", copyJars, "-DoutputDirectory=jars")
	cmd.Dir = work
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("mvn: %w\n%s", err, out)
	}
	if err := os.Rename(filepath.Join(work, "jars"), dir); err != nil && !os.IsExist(err) { // another test may have won
		return "", err
	}
	return dir, nil
})
