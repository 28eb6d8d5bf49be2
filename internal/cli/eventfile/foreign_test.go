package eventfile

import (
	"archive/tar"
	"bytes"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/headcount/headcount/config"
)

const like = `{"type":"like","item":"a"}`

func tabbedTopic(t testing.TB, columns string) *config.Config {
	return load(t, map[string]any{"format.type": "tsv", "format.columns": columns})
}

func TestFilesOfOtherSortsAreRefused(t *testing.T) {
	lines := strings.Repeat(like+"\n", 200)
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	_ = w.WriteHeader(&tar.Header{Name: "events.jsonl", Size: int64(len(lines))})
	_, _ = io.WriteString(w, lines)
	encoder, _ := zstd.NewWriter(nil)
	junk := make([]byte, 100_000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(junk)
	prose := strings.Repeat("Nothing in this sentence is an event.\n", 10)
	for content, cause := range map[string]string{
		string(junk): "binary data", "\x00": "binary data", "{\x00\"\x00a\x00": "not in UTF-8",
		"\x01\x02\ntype,user\nlike,1\n": "binary data",
		archive.String():                "tar archive", zipped(archive.String()): "tar archive", zipped(zipped(lines)): "gzip twice",
		string(encoder.EncodeAll([]byte(lines), nil)): "zstd", "BZh91AY&SY\x01": "bzip2", "\xfd7zXZ\x00": "xz",
		"PK\x03\x04\n" + lines: "zip archive", "ORC\x11\x00": "ORC", "ARROW1\x00\x00": "Arrow", "PARE\x15": "encrypted",
		"PAR1\x15\x04" + lines: "cut off", "\x89PNG\r\n\x1a\n\x00": "image/png", "%PDF-1.7\n1 0 obj\n": "PDF",
		"<html><script>\n" + like + "\n</script></html>\n": "HTML", `<?xml version="1.0"?><a/>`: "XML",
		prose: "JSON objects", prose + like + "\n": "JSON objects", "An event has a type, user, page, and more.\n" + prose: "no header",
		"{'type': 'like'}\n": "JSON objects", `{\rtf1\ansi}`: "JSON objects", "[1, 2]\n": "JSON objects", "7\n8\n": "JSON objects",
		`"like"`: "JSON objects", "[section]\nkey = 1\n": "JSON objects", "like\ta\tb\tc\n": "JSON objects",
	} {
		for _, cfg := range []*config.Config{load(t, nil), tabbedTopic(t, "type,item")} {
			if got, err := read(cfg, content); len(got) > 0 || err == nil || !strings.Contains(err.Error(), cause) {
				t.Errorf("as %s, %.60q gives %d events and %v, want %q", cfg.Format.Type, content, len(got), err, cause)
			}
		}
	}
	if _, err := read(tabbedTopic(t, "item"), string(junk)); err == nil {
		t.Error("junk was taken for a topic of one column")
	}
}

func TestBadLinesAmongEventsArePassedOn(t *testing.T) {
	const twice = `"{\"type\":\"like\",\"item\":\"a\"}"`
	for _, lines := range [][]string{
		{like, "not JSON", "\x00\x01", "7", strings.Repeat("x", 1000)},
		{"oops", "null", "[1]", like},
		{"\x00\x00\x00", like},
		{"<html>Bad Gateway</html>", like},
		{"ORC export", like},
		{`{"type":"li`},
		{`{"type":`, like, like},
		{twice}, {twice, like}, {`"[{\u0022type\u0022:1}]"`},
		{"[" + like + "]", like},
		{`{"text":"` + strings.Repeat("x", 2*headBytes) + `"}`, like},
	} {
		if got, err := read(load(t, nil), strings.Join(lines, "\n")+"\n"); err != nil || !slices.Equal(got, lines) {
			t.Errorf("%.60q gives %.60q, %v", lines, got, err)
		}
	}
	lines := []string{"cut", "like\ta", "like\tb"}
	if got, err := read(tabbedTopic(t, "type,item"), strings.Join(lines, "\n")); err != nil || !slices.Equal(got, lines) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestAnObjectOverSeveralLinesIsOneRecord(t *testing.T) {
	got, err := read(load(t, nil), "{\"batch\": [\n"+like+",\n"+like+"\n]}\n")
	if want := `{"batch":[` + like + "," + like + "]}"; err != nil || !slices.Equal(got, []string{want}) {
		t.Errorf("got %q, %v", got, err)
	}
}
