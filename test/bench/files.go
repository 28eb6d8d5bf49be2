package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/headcount/headcount/internal/servers/stack"
	"github.com/headcount/headcount/internal/table"
)

// pastView is a row of an export.
type pastView struct {
	Type    string    `json:"type"    parquet:"type,dict"`
	Time    time.Time `json:"ts"      parquet:"ts,timestamp(millisecond)"`
	User    string    `json:"user"    parquet:"user"`
	Page    string    `json:"page"    parquet:"page,dict"`
	Context struct {
		Locale string `json:"locale" parquet:"locale,dict"`
		Width  int32  `json:"width"  parquet:"width"`
	} `json:"context" parquet:"context"`
}

// sendFiles times `send` on the same rows in Parquet and in JSON Lines.
func sendFiles(ctx context.Context) (table.Table, error) {
	out := table.Table{Columns: []string{"file", "MiB", "rows a second", "CPU ns/row", "peak MiB"}}
	dir, err := stack.NewTempDir()
	if err != nil {
		return out, err
	}
	defer func() { _ = dir.Remove() }()
	rows := scaled(10_000_000)
	columnar, lines := filepath.Join(dir.Path, "views.parquet"), filepath.Join(dir.Path, "views.jsonl")
	if err := writeViews(columnar, lines, rows); err != nil {
		return out, err
	}
	for _, path := range []string{columnar, lines} {
		file, err := os.Stat(path)
		if err != nil {
			return out, err
		}
		c, err := sendFile(ctx, path, rows)
		if err != nil {
			return out, err
		}
		rate := int(float64(rows) / c.wall.Seconds())
		out.Rows = append(out.Rows, []any{file.Name(), file.Size() >> 20, rate, int(c.cpu() * 1e9 / float64(rows)), c.worker.peak >> 20})
	}
	return out, nil
}

// writeViews puts all rows in one row group, which is the hardest case for a reader's memory.
func writeViews(columnarPath, linesPath string, rows int) (err error) {
	columnarFile, err := os.Create(columnarPath)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, columnarFile.Close()) }()
	linesFile, err := os.Create(linesPath)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, linesFile.Close()) }()

	columnar := parquet.NewGenericWriter[pastView](columnarFile, parquet.Compression(&parquet.Snappy))
	buffer := bufio.NewWriter(linesFile)
	lines := json.NewEncoder(buffer)
	random := rand.New(rand.NewPCG(1, 2))
	popular := rand.NewZipf(random, 1.1, 1, 19_999)
	for i := range rows {
		view := pastView{Type: "page_view", Time: firstDay.Add(time.Duration(i) * 250 * time.Millisecond)}
		view.User = uuidOf(random.Uint64N(1_000_000))
		view.Page = fmt.Sprint("/articles/", popular.Uint64())
		view.Context.Locale = []string{"en-GB", "pt-BR", "de-DE"}[random.IntN(3)]
		view.Context.Width = 320 + random.Int32N(1600)
		if _, err := columnar.Write([]pastView{view}); err != nil {
			return err
		}
		if err := lines.Encode(view); err != nil {
			return err
		}
	}
	return errors.Join(columnar.Close(), buffer.Flush())
}

// sendFile gives the file a broker of its own, and checks that every row arrived there.
func sendFile(ctx context.Context, path string, rows int) (c cost, err error) {
	t, err := newTopic(layout{})
	if err != nil {
		return c, err
	}
	defer t.close()
	cmd := exec.CommandContext(ctx, *program, "send", path, "--kafka.brokers="+t.kafka.Brokers[0])
	c, err = measure(ctx, cmd, func(context.Context) error { return nil })
	if err != nil {
		return c, err
	}
	ends, err := t.admin.ListEndOffsets(ctx, "events")
	if err != nil {
		return c, err
	}
	arrived := 0
	for _, end := range ends["events"] {
		arrived += int(end.Offset)
	}
	if arrived != rows {
		return c, fmt.Errorf("%d of %d rows arrived", arrived, rows)
	}
	return c, nil
}
