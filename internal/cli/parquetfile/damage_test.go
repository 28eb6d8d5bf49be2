package parquetfile

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	metadata "github.com/parquet-go/parquet-go/format"
)

func TestFilesThatCannotBeReadNameTheCause(t *testing.T) {
	nested, coded := fixture(t, "nested"), fixture(t, "codecs_v1")
	edit := func(change func(*metadata.FileMetaData)) []byte { return edited(t, nested, change) }
	f, err := open(coded)
	must(t, err)
	lz4 := f.file.Metadata().RowGroups[0].Columns[5].MetaData
	badLZ4 := bytes.Clone(coded)
	copy(badLZ4[lz4.DataPageOffset+lz4.TotalCompressedSize-20:], bytes.Repeat([]byte{0xff}, 20))
	for _, c := range []struct {
		content []byte
		cause   string
	}{
		{nested[:len(nested)-1], "cut off"},
		{nested[:5], "cut off"},
		{bytes.Repeat(nested, 2), "several files joined"},
		{withFooter(nested, []byte("\x29\xfc\xff\xff\xff\xff\x07")), "damaged"}, // a schema of two billion columns
		{badLZ4, `column "lz4": it is damaged`},
		{bytes.Replace(fixture(t, "codecs_v2"), []byte("value 3"), []byte("value 9"), 1), "checksum"},
		{edit(func(m *metadata.FileMetaData) { m.RowGroups[0].NumRows++ }), `from row 4 on: column "context.page.path"`},
		{edit(func(m *metadata.FileMetaData) { m.RowGroups[0].NumRows-- }), "do not match the rows"},
		{edit(func(m *metadata.FileMetaData) { m.RowGroups = m.RowGroups[:1] }), "promises 4 rows"},
		{edit(func(m *metadata.FileMetaData) { m.RowGroups[0].Columns[1].MetaData.Codec = metadata.LZO }), "Hadoop's LZO"},
		{edit(func(m *metadata.FileMetaData) { m.RowGroups[1].Columns[1].MetaData.Codec = metadata.Zstd }), "different ways"},
		{edit(func(m *metadata.FileMetaData) { m.RowGroups[0].Columns[0].FilePath = "part-0.parquet" }), "another file"},
		{edit(func(m *metadata.FileMetaData) { m.Schema[1].LogicalType.Value = new(metadata.VariantType) }), `"context" is a VARIANT`},
	} {
		if _, err := read(c.content); err == nil || !strings.Contains(err.Error(), c.cause) {
			t.Errorf("got %v, want %q", err, c.cause)
		}
	}
}

// A file with no checksums may be damaged unnoticed, but what is read of it is still JSON.
func wantJSON(t *testing.T, content []byte) {
	rows, _ := read(content)
	for _, row := range rows {
		if !json.Valid([]byte(row)) {
			t.Fatalf("%q is not JSON", row)
		}
	}
}

func TestNoDamagedBytePanics(t *testing.T) {
	for _, name := range []string{"nested", "clickhouse_24"} {
		content := fixture(t, name)
		for i := range content {
			content[i] ^= 0x55
			wantJSON(t, content)
			content[i] ^= 0x55
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, name := range []string{"scalars", "times", "int96", "decimals_integer", "nested", "codecs_v1", "clickhouse_24"} {
		f.Add(fixture(f, name))
	}
	f.Fuzz(wantJSON)
}
