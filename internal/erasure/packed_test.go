package erasure

import (
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"io"
	"strings"
	"testing"

	"github.com/klauspost/compress/snappy/xerial"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
	"golang.org/x/text/encoding/unicode"
)

func packedForms(text string) map[string]string {
	forms := map[string]string{"Snappy": string(xerial.Encode(nil, []byte(text)))}
	forms["UTF-16LE"], _ = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	forms["UTF-16BE"], _ = unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(text)
	var to bytes.Buffer
	inZstd, _ := zstd.NewWriter(&to)
	for name, w := range map[string]io.WriteCloser{
		"gzip": gzip.NewWriter(&to), "zlib": zlib.NewWriter(&to), "LZ4": lz4.NewWriter(&to), "zstd": inZstd,
	} {
		to.Reset()
		_, _ = io.WriteString(w, text)
		_ = w.Close()
		forms[name] = to.String()
	}
	return forms
}

func TestALetterIsSearchedInsideItsPacking(t *testing.T) {
	s := NewSet(testKeys, append(setOf(&Scope{Short: true, Layout: layout}, "7").All(), erasureOf(&Scope{Layout: layout}, lower)))
	for user, want := range map[string]bool{`"` + capitals + `"`: true, "7": true, "8": false} {
		for name, record := range packedForms(`{"item":7,"text":"` + strings.Repeat("-3F2B8C1E-7A4D ", 20) + `","user":` + user + `}`) {
			if got := mentions(s, record); got != want {
				t.Errorf("%s of the user %s: %t", name, user, got)
			}
			mentions(s, record[:len(record)/2]) // which must not panic
		}
	}
}

func TestALetterIsSearchedInOtherFormatsAndInAddresses(t *testing.T) {
	inAddress := Layout{Users: []string{"uid"}, Inputs: []string{"url"}}
	s := NewSet(testKeys, append(setOf(&Scope{Short: true, Layout: inAddress}, "880011", "zoé").All(),
		erasureOf(&Scope{Layout: inAddress}, "ann@example.com")))
	for text, want := range map[string]bool{
		"\x81\xa4user\xce\x00\x0d\x6d\x8b": true, "\x81\xa4user\xce\x00\x0d\x6d\x8c": false, "\x81\xa4user\xce\x00": false,
		`{"url":"/?uid=ann%40example.com"}`: true, `{"url":"/?uid=zo%C3%A9"}`: true, `{"page":"/?uid=zo%C3%A9"}`: false,
		"x marks 880011": true, "\xa1duserf880011d": true, "\xa1duserg1880011d": false, "\xa1duser\x1a\x00\x0d\x6d\x8b": true,
		"\x10user\x00\x8b\x6d\x0d\x00\x10n\x00\x01\x00\x00\x00\x00": true,
	} {
		if got := mentions(s, text); got != want {
			t.Errorf("%q: %t", text, got)
		}
	}
}
