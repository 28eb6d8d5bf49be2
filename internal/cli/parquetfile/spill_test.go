package parquetfile

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
)

func TestRandomRowsAreTheSameWhetherSpilledOrNot(t *testing.T) {
	type item struct {
		Name  *string `json:",omitempty"`
		Sizes []int64 `parquet:",list"`
	}
	type row struct {
		Flag  bool
		Score float64
		Kind  string `parquet:",dict"`
		Items []item `parquet:",list"`
	}
	random := rand.New(rand.NewPCG(1, 2))
	rows := make([]row, 5000)
	for i := range rows {
		rows[i] = row{random.IntN(2) == 0, float64(i) / 4, strings.Repeat("k", random.IntN(4)), make([]item, random.IntN(4))}
		for j := range rows[i].Items {
			rows[i].Items[j].Sizes = make([]int64, random.IntN(3))
			if random.IntN(3) > 0 {
				rows[i].Items[j].Name = new(strings.Repeat("n", random.IntN(30)))
			}
		}
	}
	f, err := open(written(t, rows, parquet.MaxRowsPerRowGroup(3000), parquet.PageBufferSize(20_000)))
	must(t, err)
	for _, f.budget = range []int64{pageBudget, 0} {
		count, spills := 0, false
		must(t, f.Read(func(n int, event []byte) error {
			count++
			_, spills = f.columns[3].source.(*spilled)
			if want, _ := json.Marshal(rows[n-1]); !bytes.Equal(event, want) {
				return fmt.Errorf("row %d is %s, want %s", n, event, want)
			}
			return nil
		}))
		if count != len(rows) || spills != (f.budget == 0) {
			t.Errorf("a budget of %d gave %d rows, and spills is %t", f.budget, count, spills)
		}
	}
}

func liveBytes() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // which empties the pools
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestManyColumnsOfLargePagesKeepToTheBudget(t *testing.T) {
	const columns, rows, budget = 100, 500, 4 << 20 // a page is half a MiB
	schema, row := parquet.Group{}, parquet.Row{}
	for i := range columns {
		schema[fmt.Sprint(i)] = parquet.String()
		row = append(row, parquet.ValueOf(strings.Repeat("x", 1<<10)).Level(0, 0, i))
	}
	var file bytes.Buffer
	w := parquet.NewWriter(&file, parquet.NewSchema("", schema), parquet.PageBufferSize(1<<20), parquet.Compression(&parquet.Snappy))
	for range rows {
		_, err := w.WriteRows([]parquet.Row{row})
		must(t, err)
	}
	must(t, w.Close())
	f, err := open(file.Bytes())
	must(t, err)
	f.budget = budget
	before, during := liveBytes(), int64(0)
	must(t, f.Read(func(n int, _ []byte) error {
		if n == rows/2 {
			during = liveBytes()
		}
		return nil
	}))
	if during == 0 || during-before > 4*budget {
		t.Errorf("reading took %d MiB", (during-before)>>20)
	}
}
