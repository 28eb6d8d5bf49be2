package config

import "strings"

// HTTP says where the routes are served, and to whom.
type HTTP struct {
	Addr      string
	Dashboard bool
	Hosts     []string
	Token     Secret
	TokenFile string `mapstructure:"token_file"`
	Public    bool
}

func (h *HTTP) check(p *problems) {
	if h.Addr == "off" {
		h.Addr = ""
	}
	p.unless(h.Addr == "" || hasPort(h.Addr), "http.addr: want host:port or off, got %q", h.Addr)
	*p = append(*p, readSecret("http.token", &h.Token, h.TokenFile))
	// A header drops the spaces around a token, and an editor may put a byte order mark before it.
	token := strings.Trim(string(h.Token), " \t\r\n\ufeff")
	p.unless(token != "" || h.Token == "" && h.TokenFile == "", "http.token: it is empty, which would let anyone in")
	p.unless(!strings.ContainsFunc(token, func(r rune) bool { return r < ' ' || r > '~' }), "http.token: want one line of ASCII")
	h.Token = Secret(token)
}
