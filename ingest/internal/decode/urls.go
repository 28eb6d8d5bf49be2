package decode

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/headcount/headcount/internal/metric"
	"github.com/headcount/headcount/internal/spelling"
)

// addresses is some rules for addresses, with the last that they were applied to. Fields with the same rules share it.
type addresses struct {
	*metric.URLRules
	turn         uint64
	sent, normal []byte
}

func (b builder) addressesOf(rules *metric.URLRules) *addresses {
	if rules == nil {
		return nil
	}
	return share(b, rules, func(a *addresses) { a.URLRules = rules })
}

// address returns text that lasts as long as the event's.
func (d *reader) address(f *field, sent []byte) []byte {
	a := f.url
	if a.turn != d.turn || !bytes.Equal(a.sent, sent) {
		start := len(d.scratch)
		d.scratch = appendURL(d.scratch, sent, a.URLRules, f.isFirstReader())
		a.turn, a.sent, a.normal = d.turn, sent, d.scratch[start:]
	}
	return a.normal
}

// appendURL appends the parts of an address that the rules keep. Unlike net/url it refuses
// nothing, as browsers report addresses that are not valid, and it does not allocate.
func appendURL(dst, address []byte, rules *metric.URLRules, firstReader bool) []byte {
	address, fragment := cutAt(bytes.TrimSpace(address), '#')
	path, query := cutAt(address, '?')
	scheme, rest := cutAt(path, ':')
	if rest, absolute := bytes.CutPrefix(rest, []byte("//")); absolute && isOfTheWeb(scheme) {
		host, _ := cutAt(rest, '/')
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

// cutAt is bytes.Cut for one byte, at half its cost.
func cutAt(text []byte, separator byte) (before, after []byte) {
	if i := bytes.IndexByte(text, separator); i >= 0 {
		return text[:i], text[i+1:]
	}
	return text, nil
}

func isOfTheWeb(scheme []byte) bool {
	return string(scheme) == "https" || bytes.EqualFold(scheme, []byte("http")) || bytes.EqualFold(scheme, []byte("https"))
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
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	for len(text) > 0 {
		if len(text) >= 8 && binary.LittleEndian.Uint64(text)&highs == 0 { // eight letters of ASCII at once
			word := binary.LittleEndian.Uint64(text)
			capitals := (word + (0x80-'A')*ones) &^ (word + (0x7f-'Z')*ones) & highs
			dst, text = binary.LittleEndian.AppendUint64(dst, word|capitals>>2), text[8:]
			continue
		}
		r, size := utf8.DecodeRune(text)
		dst, text = utf8.AppendRune(dst, unicode.ToLower(r)), text[size:]
	}
	return dst
}
