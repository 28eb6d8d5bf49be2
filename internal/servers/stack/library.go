package stack

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha512"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

const (
	engineVersion = "26.7.3-stable.1"
	libraryName   = "libchdb.so"

	useExisting = "name an existing ClickHouse server with the setting clickhouse.dsn (HEADCOUNT_CLICKHOUSE_DSN)"
)

// A release is the npm package in which ClickHouse's makers publish the engine
// for one platform.
type release struct {
	platform  string
	integrity string
}

// Only the first package could be fetched to pin its hash. The others are
// checked against the hash that the registry states, which catches a damaged
// download but not a dishonest registry.
var releases = map[string]release{
	"linux/amd64":  {"linux-x64-gnu", "sha512-XP97mMqnc5tZpKQywR8N7cLTsHNiTmHr30pC5mzo3jWmukjKn2IBa60c2B/gWUNcuFjOMjWoorQICCqBVj5wpw=="},
	"linux/arm64":  {platform: "linux-arm64-gnu"},
	"darwin/amd64": {platform: "darwin-x64"},
	"darwin/arm64": {platform: "darwin-arm64"},
}

func (r release) spec() string { return "@chdb/lib-" + r.platform + "@" + engineVersion }

// library returns the path of the engine for a GOOS/GOARCH pair, and downloads
// it on first use.
func library(ctx context.Context, target string, log *slog.Logger) (string, error) {
	r, ok := releases[target]
	if !ok {
		return "", fmt.Errorf("there is no local ClickHouse for %s: %s", target, useExisting)
	}
	cache, err := os.UserCacheDir()
	if err == nil {
		var lib string
		lib, err = r.install(ctx, filepath.Join(cache, "headcount", "chdb-"+engineVersion+"-"+r.platform), log)
		if err == nil {
			return lib, nil
		}
	}
	return "", fmt.Errorf("get the ClickHouse engine: %w; or %s", err, useExisting)
}

func (r release) install(ctx context.Context, dir string, log *slog.Logger) (string, error) {
	lib := filepath.Join(dir, libraryName)
	if _, err := os.Stat(lib); err == nil {
		return lib, nil
	}
	if _, err := exec.LookPath("npm"); err != nil {
		return "", errors.New("it is downloaded with npm, which is not on PATH: " +
			"install Node.js and npm (apt-get install npm, brew install node)")
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", err
	}

	lock := flock.New(filepath.Join(dir, "lock"))
	defer lock.Close()
	locked, err := lock.TryLock()
	if err == nil && !locked {
		log.Info("waiting for another process to download the ClickHouse engine")
		_, err = lock.TryLockContext(ctx, 100*time.Millisecond)
	}
	if err != nil {
		return "", fmt.Errorf("lock %s: %w", dir, err)
	}
	if _, err := os.Stat(lib); err == nil {
		return lib, nil
	}

	work, err := tempDir(dir)
	if err != nil {
		return "", err
	}
	defer func() {
		if err := work.Remove(); err != nil {
			log.Warn("could not clean up after the download", "error", err)
		}
	}()

	log.Info("downloading the ClickHouse engine, once", "package", r.spec(), "size", "about 180 MB, 570 MB unpacked", "to", dir)
	tarball, err := r.download(ctx, work.Path)
	if err != nil {
		return "", err
	}
	unpacked := filepath.Join(work.Path, libraryName)
	size, err := extract(tarball, unpacked)
	if err != nil {
		return "", fmt.Errorf("unpack %s: %w", r.spec(), err)
	}
	if err := os.Rename(unpacked, lib); err != nil {
		return "", err
	}
	log.Info("installed the ClickHouse engine", "path", lib, "megabytes", size/1e6)
	return lib, nil
}

// download puts the package's tarball in dir, checks it and returns its path.
func (r release) download(ctx context.Context, dir string) (string, error) {
	want := r.integrity
	if want == "" {
		var err error
		if want, err = npm(ctx, dir, "view", r.spec(), "dist.integrity"); err != nil {
			return "", err
		}
	}
	name, err := npm(ctx, dir, "pack", r.spec())
	if err != nil {
		return "", err
	}
	tarball := filepath.Join(dir, name)
	got, err := integrity(tarball)
	if err != nil {
		return "", err
	}
	if got != want {
		return "", fmt.Errorf("%s has the hash %s, not %s: check which registry npm uses", r.spec(), got, want)
	}
	return tarball, nil
}

// npm goes through the user's own client so that their registry, proxy and
// certificates apply.
func npm(ctx context.Context, dir string, args ...string) (string, error) {
	var stderr tail
	cmd := exec.CommandContext(ctx, "npm", append(args, "--json=false", "--loglevel=error")...)
	cmd.Dir = dir
	cmd.Stderr = &stderr
	cmd.WaitDelay = time.Second
	out, err := cmd.Output()
	if ctx.Err() != nil {
		return "", ctx.Err()
	}
	if err != nil {
		return "", fmt.Errorf("npm %s: %w: %s\ncheck that npm can reach its registry", strings.Join(args, " "), err, stderr.String())
	}
	return string(bytes.TrimSpace(out)), nil
}

// integrity returns a file's hash in npm's notation.
func integrity(name string) (string, error) {
	f, err := os.Open(name)
	if err != nil {
		return "", err
	}
	defer f.Close()
	h := sha512.New()
	if _, err := io.Copy(h, f); err != nil {
		return "", err
	}
	return "sha512-" + base64.StdEncoding.EncodeToString(h.Sum(nil)), nil
}

// extract copies the library out of the tarball and returns its size.
func extract(tarball, dst string) (int64, error) {
	f, err := os.Open(tarball)
	if err != nil {
		return 0, err
	}
	defer f.Close()
	zr, err := gzip.NewReader(f)
	if err != nil {
		return 0, err
	}
	files := tar.NewReader(zr)
	for {
		h, err := files.Next()
		if errors.Is(err, io.EOF) {
			return 0, errors.New("it holds no " + libraryName)
		}
		if err != nil {
			return 0, err
		}
		if name := path.Base(h.Name); h.Typeflag != tar.TypeReg || (name != libraryName && name != "libchdb.dylib") {
			continue
		}
		out, err := os.Create(dst)
		if err != nil {
			return 0, err
		}
		size, err := io.Copy(out, files)
		// Unsynced, a power cut could leave a short file that every later start trusts.
		return size, errors.Join(err, out.Sync(), out.Close())
	}
}
