package spelling

import (
	"bytes"
	"net/url"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/idna"
)

// hosts maps a name as a browser does. It lets underscores pass, which real hosts have.
var hosts = idna.New(idna.MapForLookup(), idna.StrictDomainName(false), idna.CheckHyphens(false))

// AppendHost gives every spelling of a host's name one form: Unicode, in lower case, with no dot at its end.
func AppendHost(dst, host []byte) []byte {
	unusual := func(r rune) bool { return r >= utf8.RuneSelf || r == '%' || 'A' <= r && r <= 'Z' }
	if !bytes.ContainsFunc(host, unusual) && !bytes.Contains(host, []byte("xn--")) {
		return append(dst, bytes.TrimSuffix(host, []byte("."))...)
	}
	name := string(host)
	if plain, err := url.PathUnescape(name); err == nil && utf8.ValidString(plain) {
		name = plain
	}
	const longest = 1024 // past any real name, and Punycode takes quadratic time
	if len(name) <= longest {
		if mapped, err := hosts.ToUnicode(name); err == nil {
			name = mapped
		}
	}
	return append(dst, strings.ToLower(strings.TrimSuffix(name, "."))...)
}

// SplitAuthority drops the login from what follows an address's scheme. The port comes with its colon.
func SplitAuthority(authority []byte) (host, port []byte) {
	host = authority[bytes.LastIndexByte(authority, '@')+1:]
	if colon := bytes.LastIndexByte(host, ':'); colon > bytes.LastIndexByte(host, ']') {
		return host[:colon], host[colon:]
	}
	return host, nil
}
