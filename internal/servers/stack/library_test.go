package stack

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"golang.org/x/sync/errgroup"
)

var quiet = slog.New(slog.DiscardHandler)

// fakeNPM empties the cache and makes a shell script the only npm.
func fakeNPM(t *testing.T, script string) {
	t.Helper()
	dir := t.TempDir()
	if script != "" {
		script = "#!/bin/sh\nPATH=/usr/bin:/bin\n" + script
		if err := os.WriteFile(filepath.Join(dir, "npm"), []byte(script), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	for _, name := range []string{"PATH", "HOME", "XDG_CACHE_HOME"} {
		t.Setenv(name, dir)
	}
}

// serving returns an npm script that serves a package of one file, and the
// path at which it logs each download.
func serving(t *testing.T, file string) (script, downloads string) {
	t.Helper()
	var buf bytes.Buffer
	zw := gzip.NewWriter(&buf)
	tw := tar.NewWriter(zw)
	tarball := filepath.Join(t.TempDir(), "lib.tgz")
	err := errors.Join(tw.AddFS(fstest.MapFS{"package/" + file: {Data: []byte("engine")}}),
		tw.Close(), zw.Close(), os.WriteFile(tarball, buf.Bytes(), 0o600))
	if err != nil {
		t.Fatal(err)
	}
	hash, err := integrity(tarball)
	if err != nil {
		t.Fatal(err)
	}
	return fmt.Sprintf(`case $1 in
view) echo %[1]s ;;
pack) echo "$2" >>'%[2]s.log'; cp '%[2]s' .; echo lib.tgz ;;
esac`, hash, tarball), tarball + ".log"
}

func TestLibraryIsDownloadedOnce(t *testing.T) {
	script, downloads := serving(t, libraryName)
	fakeNPM(t, script)
	var starts errgroup.Group
	for range 4 {
		starts.Go(func() error {
			lib, err := library(t.Context(), "darwin/arm64", quiet)
			if got, _ := os.ReadFile(lib); err == nil && string(got) != "engine" {
				return fmt.Errorf("the library holds %q", got)
			}
			return err
		})
	}
	if err := starts.Wait(); err != nil {
		t.Fatal(err)
	}
	if got, _ := os.ReadFile(downloads); string(got) != "@chdb/lib-darwin-arm64@"+engineVersion+"\n" {
		t.Errorf("downloads: %q", got)
	}
}

func TestLibraryFailuresSayWhatToDo(t *testing.T) {
	good, _ := serving(t, libraryName)
	empty, _ := serving(t, "index.js")
	for _, c := range []struct{ name, target, script, want string }{
		{"no npm", "linux/amd64", "", "install Node.js and npm"},
		{"unsupported platform", "linux/riscv64", good, "no local ClickHouse for linux/riscv64"},
		{"failed download", "linux/amd64", "echo no network >&2; exit 1", "no network"},
		{"not the pinned hash", "linux/amd64", good, "not " + releases["linux/amd64"].integrity},
		{"not the registry's hash", "linux/arm64", `[ "$1" = view ] && exec echo sha512-other; ` + good, "not sha512-other"},
		{"no library inside", "linux/arm64", empty, "holds no libchdb.so"},
	} {
		t.Run(c.name, func(t *testing.T) {
			fakeNPM(t, c.script)
			_, err := library(t.Context(), c.target, quiet)
			for _, want := range []string{c.want, "clickhouse.dsn (HEADCOUNT_CLICKHOUSE_DSN)"} {
				if err == nil || !strings.Contains(err.Error(), want) {
					t.Errorf("got error %v, want one with %q", err, want)
				}
			}
			cache, _ := os.UserCacheDir()
			left, _ := filepath.Glob(filepath.Join(cache, "headcount", "*", "*"))
			for _, file := range left {
				if filepath.Base(file) != "lock" {
					t.Errorf("%s was left in the cache", file)
				}
			}
		})
	}
}
