package parquetfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	metadata "github.com/parquet-go/parquet-go/format"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func fixture(t testing.TB, name string) []byte {
	content, err := os.ReadFile("testdata/" + name + ".parquet")
	must(t, err)
	return content
}

func open(content []byte) (*File, error) {
	return Open(bytes.NewReader(content), int64(len(content)), func(path []string) bool { return path[0] == "ts" })
}

func read(content []byte) (rows []string, _ error) {
	f, err := open(content)
	if err != nil {
		return nil, err
	}
	err = f.Read(func(_ int, event []byte) error {
		rows = append(rows, string(event))
		return nil
	})
	return rows, err
}

func wantRows(t *testing.T, content []byte, want ...string) {
	t.Helper()
	if got, err := read(content); err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v and\n%s\nwant\n%s", err, strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func written[T any](t testing.TB, rows []T, options ...parquet.WriterOption) []byte {
	var file bytes.Buffer
	must(t, parquet.Write(&file, rows, options...))
	return file.Bytes()
}

func withFooter(content, footer []byte) []byte {
	end := len(content) - 8
	content = slices.Concat(content[:end-int(binary.LittleEndian.Uint32(content[end:]))], footer)
	return append(binary.LittleEndian.AppendUint32(content, uint32(len(footer))), Magic...)
}

// edited makes files that no writer at hand would.
func edited(t *testing.T, content []byte, edit func(*metadata.FileMetaData)) []byte {
	f, err := open(content)
	must(t, err)
	edit(f.file.Metadata())
	footer, err := thrift.Marshal(new(thrift.CompactProtocol), f.file.Metadata())
	must(t, err)
	return withFooter(content, footer)
}

func TestFilesOfOtherWriters(t *testing.T) {
	decimals := []string{`{"small":-12.5,"medium":-0.000001,"large":` + strings.Repeat("9", 38) + `,"huge":1.5}`, `{}`}
	var coded []string
	for i := range 60 {
		row := fmt.Sprintf(`{"none":V,"snappy":V,"gzip":V,"brotli":V,"zstd":V,"lz4":V,"delta":%d,"split":%d.5}`, i, i)
		coded = append(coded, strings.ReplaceAll(row, "V", fmt.Sprintf(`"value %d"`, i%7)))
	}
	for name, want := range map[string][]string{
		"scalars": {`{"yes":true,"i8":-8,"i64":-9223372036854775808,"u16":19789,"u32":4294967295,"u64":18446744073709551615,` +
			`"f16":-1.5,"f32":0.1,"f64":7,"inf":"Infinity","text":"\"café\"\u000a","category":"a","unmarked":"two\u000alines",` +
			`"binary":"0x00ff","padded":"DE","uuid":"61f0c404-5cb3-11e7-907b-a6006ad3dba0","json":{"a":[1,null]},"broken":"{\"a\""}`, `{}`},
		"times": {`{"date":"2024-03-07","clock_ms":"10:00:00.5","clock_us":"10:00:00.000001","clock_ns":"10:00:00.000000001",` +
			`"utc_ms":"2024-03-07T10:00:00.001Z","wall_ms":"2024-03-07T10:00:00","utc_us":"2024-03-07T10:00:00.000001Z",` +
			`"wall_us":"1969-12-31T23:59:59.999999","utc_ns":"2024-03-07T10:00:00.000001Z","wall_ns":"2024-03-07T10:00:00",` +
			`"endless":"294247-01-10T04:00:54.775Z"}`, `{}`},
		"int96":          {`{"ts":"2024-03-07T10:00:00.000001Z","old":"1969-12-31T23:59:59.999999Z"}`, `{}`},
		"decimals_fixed": decimals, "decimals_integer": decimals,
		"nested": {
			`{"context":{"page":{"path":"/a"}},"tags":["a",null,"b"],"grid":[[1],[],null,[2,3]],` +
				`"items":[{"sku":"x","sizes":[1,2]},null,{"sizes":[]}],"traits":{"a":["x","y"],"b":null},"by_id":{"7":true}}`,
			`{"context":{},"tags":[],"grid":[[]],"traits":{}}`,
			`{"items":[]}`,
			`{"context":{"page":{}},"tags":[null],"grid":[],"items":[{}],"traits":{"c":[]}}`},
		"codecs_v1": coded, "codecs_v2": coded,
		"clickhouse_24": {`{"at":1709805600,"ts":"2024-03-07","text":"café","type":"like","country":"DE","choice":2,"price":-1.5,` +
			`"counts":{"a":1,"b":2},"pair":{"n":1,"s":"x"},"grid":[[1],[2,3]]}`},
	} {
		t.Run(name, func(t *testing.T) { wantRows(t, fixture(t, name), want...) })
	}
}

func annotate(m *metadata.FileMetaData, name string, as deprecated.ConvertedType) *metadata.SchemaElement {
	element := &m.Schema[slices.IndexFunc(m.Schema, func(e metadata.SchemaElement) bool { return e.Name == name })]
	element.LogicalType, element.ConvertedType = metadata.LogicalType{}, thrift.New(as)
	return element
}

func TestListsAndMapsOfOldWriters(t *testing.T) {
	type one struct{ A int32 }
	type two struct{ A, B int32 }
	type numbers struct{ Items []int32 }
	type row struct {
		Bare    []int32
		Numbers numbers
		Pairs   struct{ Items []two }
		Avro    struct {
			Items []one `parquet:"array"`
		}
		Thrift struct {
			Items []one `parquet:"Thrift_tuple"`
		}
		Hive struct{ Bag []one }
		Grid struct{ Rows []numbers }
		Map  struct{ Entries []two }
	}
	full := row{Bare: []int32{1, 2}, Numbers: numbers{[]int32{3, 4}}}
	full.Pairs.Items, full.Map.Entries = []two{{5, 6}}, []two{{7, 8}, {9, 0}}
	full.Avro.Items, full.Thrift.Items, full.Hive.Bag = []one{{1}}, []one{{2}}, []one{{3}, {4}}
	full.Grid.Rows = []numbers{full.Numbers, {}}
	wantRows(t, edited(t, written(t, []row{full, {}}), func(m *metadata.FileMetaData) {
		for _, name := range []string{"Numbers", "Pairs", "Avro", "Thrift", "Hive", "Grid", "Rows"} {
			annotate(m, name, deprecated.List)
		}
		annotate(m, "Map", deprecated.MapKeyValue)
	}), `{"Bare":[1,2],"Numbers":[3,4],"Pairs":[{"A":5,"B":6}],"Avro":[{"A":1}],"Thrift":[{"A":2}],"Hive":[3,4],`+
		`"Grid":[[3,4],[]],"Map":{"7":8,"9":0}}`,
		`{"Bare":[],"Numbers":[],"Pairs":[],"Avro":[],"Thrift":[],"Hive":[],"Grid":[],"Map":{}}`)
}

func TestAnnotationsOfOldWriters(t *testing.T) {
	type row struct {
		Price    []byte
		At       int64
		Unsigned int32
	}
	wantRows(t, edited(t, written(t, []row{{[]byte{0xfb, 0x1e}, 1709805600000, -1}}), func(m *metadata.FileMetaData) {
		price := annotate(m, "Price", deprecated.Decimal)
		price.Scale, price.Precision = thrift.New[int32](2), thrift.New[int32](9)
		annotate(m, "At", deprecated.TimestampMillis)
		annotate(m, "Unsigned", deprecated.Uint32)
	}), `{"Price":-12.5,"At":"2024-03-07T10:00:00Z","Unsigned":4294967295}`)
}

func TestTheErrorOfEachIsReturnedAsItIs(t *testing.T) {
	f, err := open(fixture(t, "nested"))
	must(t, err)
	stop := errors.New("stop")
	if err := f.Read(func(int, []byte) error { return stop }); !errors.Is(err, stop) || err.Error() != "stop" {
		t.Error(err)
	}
}

func TestAnEmptyDataFrameHasNoRows(t *testing.T) {
	wantRows(t, edited(t, fixture(t, "nested"), func(m *metadata.FileMetaData) {
		m.Schema, m.RowGroups, m.ColumnOrders, m.NumRows = m.Schema[:1], nil, nil, 0
		m.Schema[0].NumChildren = thrift.New[int32](0)
	}))
}
