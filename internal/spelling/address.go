package spelling

import (
	"encoding/binary"
	"net/netip"
	"strconv"
	"strings"
)

// Address returns the first IP address of a list such as X-Forwarded-For or Forwarded, with no port or zone.
// The list may be an array as it is printed. One of IPv4 is that, even if a socket of IPv6 has spelled it.
func Address(list string) (_ netip.Addr, found bool) {
	isSeparator := func(r rune) bool { return r == ',' || r == ';' || r == '"' || r == '[' || r <= ' ' }
	for item := range strings.FieldsFuncSeq(list, isSeparator) {
		name, value, named := strings.Cut(item, "=")
		if named && strings.EqualFold(name, "for") {
			item = value
		}
		if address, err := netip.ParseAddr(withoutPort(withoutSlash(item))); err == nil {
			return address.Unmap().WithZone(""), true
		}
	}
	return fromNumber(list)
}

// fromNumber reads an address of IPv4 as databases store it. A small number is none.
func fromNumber(text string) (_ netip.Addr, found bool) {
	n, err := strconv.ParseUint(text, 10, 32)
	if err != nil || n>>24 == 0 {
		return netip.Addr{}, false
	}
	return netip.AddrFromSlice(binary.BigEndian.AppendUint32(nil, uint32(n)))
}

// withoutSlash takes Java's host/address, and PostgreSQL's address/32.
func withoutSlash(item string) string {
	before, after, _ := strings.Cut(item, "/")
	if strings.ContainsAny(after, ".:") {
		return after
	}
	return before
}

func withoutPort(item string) string {
	item, _, _ = strings.Cut(item, "]")
	if colon := strings.LastIndexByte(item, ':'); colon > 0 && strings.Contains(item[:colon], ".") { // a dot is IPv4's
		return item[:colon]
	}
	return item
}

// Network reads one in CIDR's notation, or a single address, in the spelling that Address gives.
func Network(text string) (netip.Prefix, error) {
	text = strings.TrimSpace(text)
	network, err := netip.ParsePrefix(text)
	if address, notAddress := netip.ParseAddr(text); notAddress == nil {
		network, err = address.Prefix(address.BitLen())
	}
	const mappedBits = 128 - 32
	if network.Addr().Is4In6() && network.Bits() >= mappedBits {
		network = netip.PrefixFrom(network.Addr().Unmap(), network.Bits()-mappedBits)
	}
	return network.Masked(), err
}
