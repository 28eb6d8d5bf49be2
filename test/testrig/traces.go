package testrig

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// Traces searches every table of a database for ids, with bits decoded, and the statements of its mutations too.
// It returns a line for each table that has any. An id that is a small number would be found by chance.
func Traces(t testing.TB, dsn string, ids ...string) (found []string) {
	t.Helper()
	var quoted []string
	for _, id := range ids {
		quoted = append(quoted, regexp.QuoteMeta(id))
	}
	anyID := regexp.MustCompile(`(^|[^0-9])(` + strings.Join(quoted, "|") + `)($|[^0-9])`)
	searches := map[string]string{
		"bits":          "SELECT DISTINCT toString(word * 64 + arrayJoin(bitPositionsToArray(bits))) FROM bitmaps WHERE name = ''",
		"bits of cells": "SELECT DISTINCT toString(word * 64 + arrayJoin(bitPositionsToArray(bits))) FROM bitmap_cells",
		"mutations":     "SELECT command FROM system.mutations WHERE database = currentDatabase()",
	}
	for _, table := range Query(t, dsn, "SELECT name FROM system.tables WHERE database = currentDatabase() AND engine != 'View'") {
		searches[table[0]] = "SELECT DISTINCT toString(tuple(* EXCEPT (codes))) FROM " + table[0]
	}
	for place, sql := range searches {
		for _, row := range Query(t, dsn, sql) {
			// The pattern alone takes minutes under the race detector.
			if !slices.ContainsFunc(ids, func(id string) bool { return strings.Contains(row[0], id) }) {
				continue
			}
			if trace := anyID.FindString(row[0]); trace != "" {
				found = append(found, fmt.Sprintf("%s has %q", place, trace))
				break
			}
		}
	}
	return found
}
