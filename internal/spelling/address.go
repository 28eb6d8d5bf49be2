package spelling

import (
	"net/netip"
	"strings"
)

// Address returns the first IP address of a list such as X-Forwarded-For or Forwarded, with no port or zone.
// One of IPv4 is that, even if a socket of IPv6 has spelled it.
func Address(list string) (_ netip.Addr, found bool) {
	isSeparator := func(r rune) bool { return r == ',' || r == ';' || r == '"' || r <= ' ' }
	for item := range strings.FieldsFuncSeq(list, isSeparator) {
		name, value, named := strings.Cut(item, "=")
		if named && strings.EqualFold(name, "for") {
			item = value
		}
		if address, err := netip.ParseAddr(withoutPort(item)); err == nil {
			return address.Unmap().WithZone(""), true
		}
	}
	return netip.Addr{}, false
}

func withoutPort(item string) string {
	item, _, _ = strings.Cut(strings.TrimPrefix(item, "["), "]")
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
