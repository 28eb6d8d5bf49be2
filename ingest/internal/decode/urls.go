package decode

import (
	"bytes"
	"encoding/hex"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/headcount/headcount/internal/metric"
	"github.com/headcount/headcount/internal/spelling"
)

// appendURL appends the parts of an address that the rules keep. Unlike net/url it refuses
// nothing, as browsers report addresses that are not valid, and it does not allocate.
func appendURL(dst, address []byte, rules *metric.URLRules, firstReader bool) []byte {
	address, fragment, _ := bytes.Cut(bytes.TrimSpace(address), []byte("#"))
	path, query, _ := bytes.Cut(address, []byte("?"))
	scheme, rest, absolute := bytes.Cut(path, []byte("://"))
	if absolute && (bytes.EqualFold(scheme, []byte("https")) || bytes.EqualFold(scheme, []byte("http"))) {
		host, _, _ := bytes.Cut(rest, []byte("/"))
		path = rest[len(host):]
		if rules.KeepHost {
			dst = appendAuthority(dst, host, firstReader)
		}
	}
	if !rules.KeepSlash {
		path = bytes.TrimRight(path, "/")
	}
	dst = appendUnescaped(dst, path)
	if len(path) == 0 {
		dst = append(dst, '/')
	}
	separator := byte('?')
	for _, kept := range rules.KeepQuery {
		for parameter := range bytes.SplitSeq(query, []byte("&")) {
			if name, _, _ := bytes.Cut(parameter, []byte("=")); len(name) > 0 && (kept == "*" || kept == string(name)) {
				dst = append(append(dst, separator), parameter...)
				separator = '&'
			}
		}
	}
	if rules.KeepFragment && len(fragment) > 0 {
		dst = append(append(dst, '#'), fragment...)
	}
	return dst
}

func appendAuthority(dst, authority []byte, firstReader bool) []byte {
	authority = bytes.TrimSuffix(bytes.TrimSuffix(authority, []byte(":80")), []byte(":443"))
	host, port := spelling.SplitAuthority(authority)
	if firstReader {
		return appendLower(appendLower(dst, host), port)
	}
	return appendLower(spelling.AppendHost(dst, host), bytes.TrimSuffix(port, []byte(":")))
}

// appendUnescaped makes /caf%C3%A9 and /café one page. An escape stays if its character would mean something else.
func appendUnescaped(dst, path []byte) []byte {
	if bytes.IndexByte(path, '%') < 0 {
		return append(dst, path...)
	}
	start := len(dst)
	for i := 0; i < len(path); i++ {
		var c [1]byte
		if path[i] == '%' && i+2 < len(path) {
			_, _ = hex.Decode(c[:], path[i+1:i+3]) // a bad escape leaves 0
		}
		if c[0] >= ' ' && !strings.ContainsRune("%/?#\x7f", rune(c[0])) {
			dst = append(dst, c[0])
			i += 2
		} else {
			dst = append(dst, path[i])
		}
	}
	if !utf8.Valid(dst[start:]) {
		return append(dst[:start], path...)
	}
	return dst
}

func appendLower(dst, text []byte) []byte {
	for len(text) > 0 {
		r, size := utf8.DecodeRune(text)
		dst, text = utf8.AppendRune(dst, unicode.ToLower(r)), text[size:]
	}
	return dst
}
