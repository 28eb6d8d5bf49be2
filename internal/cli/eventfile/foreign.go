package eventfile

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/headcount/headcount/config"
)

const (
	gzipMagic = "\x1f\x8b"
	avroMagic = "Obj\x01"
	// signatureBytes is how far into a file its signature may be.
	signatureBytes = 512

	decompress = "; decompress it first, as only gzip is read"
	export     = "; export its rows as Parquet, JSON Lines or CSV"
)

// signatures name the files that are often mistaken for ours. Some hold lines of events as they are, among their own bytes.
var signatures = []struct {
	at          int
	magic, what string
}{
	{0, "PK\x03\x04", "a workbook or a zip archive; save it as CSV UTF-8, or unpack it"},
	{0, "\xd0\xcf\x11\xe0", "a workbook or a document of Microsoft Office; save it as CSV UTF-8"},
	{257, "ustar", "a tar archive; unpack it"},
	{0, "7z\xbc\xaf", "a 7-Zip archive; unpack it"},
	{0, gzipMagic, "compressed with gzip twice; decompress it once"},
	{0, "\x28\xb5\x2f\xfd", "compressed with zstd" + decompress},
	{0, "BZh", "compressed with bzip2" + decompress},
	{0, "\xfd7zXZ", "compressed with xz" + decompress},
	{0, "\x04\x22\x4d\x18", "compressed with LZ4" + decompress},
	{4, "sNaPpY", "compressed with Snappy" + decompress},
	{0, "PARE", "encrypted Parquet; write it again without encryption"},
	{0, "ORC", "an ORC file" + export},
	{0, "ARROW1", "an Arrow or Feather file" + export},
	{0, "\xff\xff\xff\xff", "an Arrow stream, or other binary data" + export},
	{0, "SQLite format 3", "an SQLite database" + export},
}

// refuseBySignature takes the start of a file that is not text. One with no known signature is left to the general rule.
func refuseBySignature(start []byte) error {
	for _, s := range signatures {
		if bytes.HasPrefix(start[min(s.at, len(start)):], []byte(s.magic)) {
			return errors.New("this is " + s.what)
		}
	}
	return nil
}

// isMarkup takes a whole page of HTML or XML, whose scripts may have lines of JSON.
func isMarkup(text string) bool { return strings.HasPrefix(text, "<") && strings.HasSuffix(text, ">") }

// refuseText says why a head has none of our formats.
func refuseText(cfg *config.Config, head string) error {
	const wanted = "want JSON Lines, JSON, CSV, Parquet or Avro"
	switch media, _, _ := strings.Cut(http.DetectContentType([]byte(head)), ";"); {
	case media == "text/html", media == "text/xml", media == "application/pdf":
		return fmt.Errorf("this is %s; %s", strings.ToUpper(media[strings.Index(media, "/")+1:]), wanted)
	case isText(head):
	case media == "application/octet-stream", media == "text/plain":
		return errors.New("this is binary data, or text that is not in UTF-8; " + wanted)
	default:
		return fmt.Errorf("this is a file of the type %s; %s", media, wanted)
	}
	cause := "its lines are not JSON objects"
	if columns := len(cfg.Format.Columns); columns > 0 {
		cause = fmt.Sprintf("its lines are neither JSON objects nor the %d tab-separated cells of format.columns", columns)
	}
	return fmt.Errorf("%s, and it has no header row of CSV, which must name at least two of %s, or the paths set under fields",
		cause, strings.Join(slices.Sorted(maps.Keys(cfg.Fields)), ", "))
}
