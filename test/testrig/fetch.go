package testrig

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"testing"
)

const dependencyPlugin = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1"

// Maven returns the folder that a goal of the dependency plugin fills from a pom. It runs only on the first use.
func Maven(name string, pom []byte, goal string) (string, error) {
	sum := sha256.Sum256(pom)
	return cached(fmt.Sprintf("%s-%x", name, sum[:6]), func(dir string) error {
		mvn, err := exec.LookPath("mvn")
		if err != nil {
			return fmt.Errorf("%w; install Maven", err)
		}
		file := filepath.Join(filepath.Dir(dir), "pom.xml")
		if err := os.WriteFile(file, pom, 0o600); err != nil {
			return err
		}
		return download(mvn, "--batch-mode", "--quiet", "--file", file, dependencyPlugin+":"+goal, "-DoutputDirectory="+dir)
	})
}

// Pip returns a folder of Python packages, which it installs on the first use. The name must change whenever the arguments do.
func Pip(t testing.TB, name string, args ...string) string {
	t.Helper()
	python := Need(t, "python3")
	dir, err := cached(name, func(dir string) error {
		return download(python, slices.Concat([]string{"-m", "pip", "install", "--only-binary=:all:", "--target", dir}, args)...)
	})
	if err != nil {
		t.Fatalf("install %s: %v", name, err)
	}
	return dir
}

func download(program string, args ...string) error {
	if out, err := exec.Command(program, args...).CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", filepath.Base(program), err, out)
	}
	return nil
}

// fetching holds a mutex for each name, so that parallel tests download a thing once.
var fetching sync.Map

// cached returns a folder in the user's cache. If it is missing, fill makes it, and may leave scratch files beside it.
func cached(name string, fill func(dir string) error) (string, error) {
	entry, _ := fetching.LoadOrStore(name, new(sync.Mutex))
	mu := entry.(*sync.Mutex)
	mu.Lock()
	defer mu.Unlock()

	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	cache = filepath.Join(cache, "headcount")
	dir := filepath.Join(cache, name)
	if _, err := os.Stat(dir); err == nil {
		return dir, nil
	}
	if err := os.MkdirAll(cache, 0o755); err != nil {
		return "", err
	}
	// The folder is renamed into place, so that a broken download is never taken for a whole one.
	work, err := os.MkdirTemp(cache, "partial-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(work)
	partial := filepath.Join(work, name)
	if err := fill(partial); err != nil {
		return "", err
	}
	if err := os.Rename(partial, dir); err != nil && !os.IsExist(err) { // Another process may have won.
		return "", err
	}
	return dir, nil
}
