package avro

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/linkedin/goavro/v2"
	"github.com/twmb/avro/ocf"
)

func readAll(file []byte) (events []string, err error) {
	err = ReadContainer(bytes.NewReader(file), func(event []byte) error {
		events = append(events, string(event))
		return nil
	})
	return events, err
}

func writeContainer(t *testing.T, s *schema, codec ocf.Codec, records ...[]byte) []byte {
	t.Helper()
	var file bytes.Buffer
	w, err := ocf.NewWriter(&file, library(t, s), ocf.WithCodec(codec), ocf.WithBlockCount(7))
	if err != nil {
		t.Fatal(err)
	}
	for _, record := range records {
		if _, err := w.Write(record); err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func TestContainerGivesWhatAppendJSONGives(t *testing.T) {
	for _, text := range slices.Concat(richSchemas, []string{fanOut(1)}) {
		s := compile(t, text)
		records := randomRecords(s, 30)
		var want []string
		for _, record := range records {
			event, _ := s.AppendJSON(nil, record)
			want = append(want, string(event))
		}
		for _, codec := range []ocf.Codec{uncompressed{}, ocf.DeflateCodec(1), ocf.SnappyCodec(), ocf.MustZstdCodec(nil, nil)} {
			if got, err := readAll(writeContainer(t, s, codec, records...)); err != nil || !slices.Equal(got, want) {
				t.Errorf("%s: got %d events and %v", codec.Name(), len(got), err)
			}
		}
	}
}

func TestContainerOfAnotherWriter(t *testing.T) {
	var file bytes.Buffer
	w, err := goavro.NewOCFWriter(goavro.OCFConfig{W: &file, Schema: recordOf(`"long"`), CompressionName: "snappy"})
	if err != nil {
		t.Fatal(err)
	}
	if err := w.Append([]map[string]any{{"v": 1}, {"v": 2}}); err != nil {
		t.Fatal(err)
	}
	if got, err := readAll(file.Bytes()); err != nil || !slices.Equal(got, []string{`{"v":1}`, `{"v":2}`}) {
		t.Errorf("got %v, %v", got, err)
	}
	stop := errors.New("stop")
	if err := ReadContainer(&file, func([]byte) error { return stop }); !errors.Is(err, stop) {
		t.Errorf("got %v, want the callback's error", err)
	}
}

func TestBadContainers(t *testing.T) {
	s := compile(t, recordOf(`"string"`))
	sound := writeContainer(t, s, nil, wire("a"))
	for want, file := range map[string][]byte{
		"header cannot be read": []byte("{}"),
		"unexpected EOF":        sound[:len(sound)-1],
		"trailing bytes":        writeContainer(t, s, nil, wire("a", "b")),
		errShort.Error():        writeContainer(t, s, nil, wire(5)),
		errRecordSize.Error():   writeContainer(t, s, ocf.SnappyCodec(), wire(strings.Repeat("a", maxRecordBytes))),
		errItems.Error():        writeContainer(t, compile(t, fanOut(60)), nil, nil),
	} {
		var err error
		if n := allocated(func() { _, err = readAll(file) }); err == nil || !strings.Contains(err.Error(), want) || n > 16<<20 {
			t.Errorf("got %v after allocating %d bytes, want %s", err, n, want)
		}
	}
}
