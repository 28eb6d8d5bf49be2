package config

import "strings"

// httpSpec has more keys than Config.HTTP, whose type is released.
type httpSpec struct {
	Addr      string
	Dashboard bool
	Hosts     []string
	Token     Secret
	TokenFile string `mapstructure:"token_file"`
	Public    bool
}

func (h httpSpec) resolve(into *Config, p *problems) {
	if h.Addr == "off" {
		h.Addr = ""
	}
	p.unless(h.Addr == "" || hasPort(h.Addr), "http.addr: want host:port or off, got %q", h.Addr)
	*p = append(*p, readSecret("http.token", &h.Token, h.TokenFile))
	// A header drops the spaces around a token, and an editor may put a byte order mark before it.
	token := strings.Trim(string(h.Token), " \t\r\n\ufeff")
	p.unless(token != "" || h.Token == "" && h.TokenFile == "", "http.token: it is empty, which would let anyone in")
	p.unless(!strings.ContainsFunc(token, func(r rune) bool { return r < ' ' || r > '~' }), "http.token: want one line of ASCII")

	into.HTTP.Addr, into.HTTP.Dashboard, into.HTTP.Hosts = h.Addr, h.Dashboard, h.Hosts
	into.HTTPToken, into.HTTPPublic = Secret(token), h.Public
}
