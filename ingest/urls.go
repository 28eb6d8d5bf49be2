package ingest

import (
	"bytes"

	"github.com/headcount/headcount/config"
)

// appendURL appends the parts of an address that the rules keep. Unlike net/url it refuses
// nothing, as browsers report addresses that are not valid, and it does not allocate.
func appendURL(dst, address []byte, rules *config.URLRules) []byte {
	address, fragment, _ := bytes.Cut(bytes.TrimSpace(address), []byte("#"))
	path, query, _ := bytes.Cut(address, []byte("?"))
	if scheme, rest, ok := bytes.Cut(path, []byte("://")); ok && bytes.IndexByte(scheme, '/') < 0 {
		host, _, _ := bytes.Cut(rest, []byte("/"))
		if path = rest[len(host):]; rules.KeepHost {
			host = host[bytes.LastIndexByte(host, '@')+1:]
			dst = appendLower(dst, bytes.TrimSuffix(bytes.TrimSuffix(host, []byte(":80")), []byte(":443")))
		}
	}
	if !rules.KeepSlash {
		path = bytes.TrimRight(path, "/")
	}
	if dst = append(dst, path...); len(path) == 0 {
		dst = append(dst, '/')
	}
	separator := byte('?')
	for _, kept := range rules.KeepQuery {
		for parameter := range bytes.SplitSeq(query, []byte("&")) {
			if name, _, _ := bytes.Cut(parameter, []byte("=")); len(name) > 0 && (kept == "*" || kept == string(name)) {
				dst, separator = append(append(dst, separator), parameter...), '&'
			}
		}
	}
	if rules.KeepFragment && len(fragment) > 0 {
		dst = append(append(dst, '#'), fragment...)
	}
	return dst
}
