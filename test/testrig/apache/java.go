package apache

import (
	_ "embed"
	"fmt"
	"path/filepath"
	"slices"
	"sync"

	"github.com/headcount/headcount/test/testrig"
)

//go:embed pom.xml
var pom []byte

// jars returns the directory of the jars, which Maven fetches on the first use.
var jars = sync.OnceValues(func() (string, error) { return testrig.Maven("kafka", pom, "copy-dependencies") })

// Java runs a class or a source file with Kafka's jars on the class path.
func Java(args ...string) (*testrig.Process, error) {
	dir, err := jars()
	if err != nil {
		return nil, fmt.Errorf("fetch Apache Kafka: %w", err)
	}
	flags := []string{"-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "-cp", filepath.Join(dir, "*")}
	return testrig.Java(slices.Concat(flags, args)...)
}
