package times

import (
	"cmp"
	"errors"
	"regexp"
	"strings"
	"time"
)

// ErrOwnZone completes a sentence that starts with the field's name.
var ErrOwnZone = errors.New("is not a time zone, such as Asia/Tokyo or +09:00")

// mostZones is several times as many as there are. Only names that are none bring more.
const mostZones = 4096

// unknownZone is what browsers and Android say if they cannot tell.
const unknownZone = "Etc/Unknown"

// In returns the parser whose days are those of a zone that an event names. It reads times as p does otherwise.
// It is nil for a name that says that the zone is not known.
func (p *Parser) In(name []byte) (*Parser, error) {
	if string(name) == unknownZone {
		return nil, nil
	}
	there, known := p.own[string(name)]
	if !known {
		if p.own == nil || len(p.own) >= mostZones {
			p.own = map[string]*Parser{}
		}
		if zone := zoneOf(string(name)); zone != nil {
			there = &Parser{zone: zone, zoneless: cmp.Or(p.zoneless, p), order: p.order, starts: p.starts, unit: p.unit}
		}
		p.own[string(name)] = there
	}
	if there == nil {
		return nil, ErrOwnZone
	}
	return there, nil
}

var (
	// A bare number is none, as it may be minutes.
	offsetShape = regexp.MustCompile(`^(?i:(?:UTC|GMT) ?([+-][\d:]+)|([+-]\d\d:?\d\d|[+-]0\d|\+1\d|Z))$`)
	// ianaShape leaves out the files such as localtime, which some hosts keep among their zones.
	ianaShape = regexp.MustCompile(`^[A-Z][\w+-]{1,20}(/[A-Z][\w+-]{0,30}){0,2}$`)
	word      = regexp.MustCompile(`[a-z]+`)
)

// zoneOf takes an offset or an IANA name, and returns nil for anything else.
func zoneOf(name string) *time.Location {
	if found := offsetShape.FindStringSubmatch(name); found != nil {
		const furthestAhead = 14 * 60 * 60
		offset, err := (&scanner{b: []byte(found[1] + found[2])}).zone()
		if err != nil || offset > furthestAhead {
			return nil
		}
		return time.FixedZone(name, int(offset))
	}
	capitalised := word.ReplaceAllStringFunc(strings.ToLower(name), func(w string) string { return strings.ToUpper(w[:1]) + w[1:] })
	for _, spelled := range []string{name, capitalised, strings.ToUpper(name)} {
		if !ianaShape.MatchString(spelled) || spelled == "Local" {
			continue
		}
		if zone, err := time.LoadLocation(spelled); err == nil {
			return zone
		}
	}
	return nil
}
