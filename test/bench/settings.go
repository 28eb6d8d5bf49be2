package main

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
)

// scratch is the benchmark's own folder, which goes when it ends.
var scratch string

// settingsFile returns the flag that gives headcount some settings.
func settingsFile(text string) string {
	path := filepath.Join(scratch, fmt.Sprintf("%.8x.yaml", sha256.Sum256([]byte(text))))
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err) // and the run that needs the file fails
	}
	return "--config=" + path
}
