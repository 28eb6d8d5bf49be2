package sinks

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/headcount/headcount/internal/retry"
)

// viewsVersion orders the views of different releases, so that a corrected view needs no migration
// and an older program does not put its own back. A test fails if the views change, and neither this nor the schema
// version does.
const viewsVersion = 4

// viewRecord is a row of the table view_versions.
type viewRecord struct {
	Version uint32
	Digest  uint64 // 0 while the views are being replaced
}

func (r viewRecord) newer() bool { return r.Version > viewsVersion }

func (s *Schema) viewScript() string {
	var script strings.Builder
	for _, file := range viewFiles {
		script.WriteString(render(s.sql, file, nil))
	}
	return script.String()
}

// presentViews covers this program's SQL and the identity of each view, so it changes when anyone replaces or drops one.
func (s *Schema) presentViews(script string) viewRecord {
	parts := []string{script}
	for _, view := range created(script) {
		parts = append(parts, s.tables[view])
	}
	return viewRecord{viewsVersion, Digest(parts...)}
}

func (s *Schema) viewRecords(ctx context.Context) (records []viewRecord, err error) {
	err = s.Query(ctx, shared.Of("read the views' versions", nil), func(rows driver.Rows) error {
		var r viewRecord
		err := rows.Scan(&r.Version, &r.Digest)
		records = append(records, r)
		return err
	})
	return records, err
}

func (s *Schema) recordViews(ctx context.Context, r viewRecord) error {
	return s.Exec(ctx, shared.Of("record the views' version", r))
}

// updateViews puts this program's views in place, unless they are there or a newer program has been.
func (s *Schema) updateViews(ctx context.Context) error {
	script := s.viewScript()
	records, err := s.viewRecords(ctx)
	if err != nil || slices.Contains(records, s.presentViews(script)) {
		return err
	}
	if slices.ContainsFunc(records, viewRecord.newer) {
		return s.checkViews(ctx)
	}
	if err := s.recordViews(ctx, viewRecord{Version: viewsVersion}); err != nil {
		return err
	}
	for _, statement := range statements(script) {
		// A newer program may be starting just now.
		records, err := s.viewRecords(ctx)
		if err != nil || slices.ContainsFunc(records, viewRecord.newer) {
			return err
		}
		if err := s.conn.Exec(ctx, statement); err != nil {
			return fmt.Errorf("view %s: %w", strings.Join(created(statement), ""), err)
		}
	}
	if err := s.listTables(ctx); err != nil {
		return err
	}
	return s.recordViews(ctx, s.presentViews(script))
}

// checkViews refuses views that are missing, or older than this program's.
func (s *Schema) checkViews(ctx context.Context) error {
	const remedy = "run `headcount migrate` with the newest headcount that uses it"
	if lost := s.absent(s.viewScript()); len(lost) > 0 {
		return retry.Refuse("database %q lacks views: %s; %s", s.database, strings.Join(lost, ", "), remedy)
	}
	records, err := s.viewRecords(ctx)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(records, func(r viewRecord) bool { return r.Version >= viewsVersion && r.Digest != 0 }) {
		return retry.Refuse("database %q has the views of an older headcount; %s", s.database, remedy)
	}
	return nil
}

// Digest is a hash of some texts. Stored ids are made by it, so it must never change.
func Digest(parts ...string) uint64 {
	hash := sha256.New()
	for _, part := range parts {
		hash.Write(append([]byte(part), 0))
	}
	return binary.BigEndian.Uint64(hash.Sum(nil))
}
