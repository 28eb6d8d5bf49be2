package sinks

import (
	"fmt"
	"path"
	"regexp"
	"strings"
	"testing"
)

// A template that is defined again replaces the first in silence.
func TestNoTemplateIsDefinedTwice(t *testing.T) {
	definition, first := regexp.MustCompile(`\{\{define "(.*?)"`), map[string]string{}
	for _, file := range glob("sql/*.sql", "sql/*/*.sql", "kinds/*/*.sql") {
		for _, found := range definition.FindAllStringSubmatch(sources[file], -1) {
			if other, twice := first[found[1]]; twice {
				t.Errorf("%q is in %s and in %s", found[1], other, file)
			}
			first[found[1]] = file
		}
	}
}

func TestMigrationsAreNumberedInOrder(t *testing.T) {
	for i, file := range migrations {
		if !strings.HasPrefix(path.Base(file), fmt.Sprintf("%03d_", i+1)) {
			t.Errorf("%s is migration %d", file, i+1)
		}
	}
}
