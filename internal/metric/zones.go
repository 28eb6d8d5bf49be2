package metric

import (
	"encoding/json"
	"maps"
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"
)

// Zones has the time zones of the sites that have their own. There may be thousands, and all metrics have the same.
// So a definition's text has only their name, and the registry has them once, under that name. Nobody changes a Zones that is in use.
type Zones map[string]string

// Name is a hash of the sites and their zones. It is a sum, which spares sorting them.
func (z Zones) Name() string {
	var sum uint64
	for site, zone := range z {
		sum += xxhash.Sum64String(zone + " " + site)
	}
	return strconv.FormatUint(sum, 10)
}

// MarshalJSON gives the name.
func (z Zones) MarshalJSON() ([]byte, error) { return json.Marshal(z.Name()) }

// UnmarshalJSON takes the zones that a definition of release 0.2.0 spells out. It leaves a name for Parse to look up.
func (z *Zones) UnmarshalJSON(text []byte) error {
	if text[0] == '"' {
		return nil
	}
	return json.Unmarshal(text, (*map[string]string)(z))
}

// NameIn returns a definition's text with the name in place of these zones, if it spells them out.
func (z Zones) NameIn(text string) string {
	const key = `"site_timezones":`
	if !strings.Contains(text, key+"{") {
		return text
	}
	return strings.Replace(text, key+JSON(map[string]string(z)), key+JSON(z), 1)
}

// ChangesSince has the zone of each site that had another or none, and an empty one for each site that is gone.
func (z Zones) ChangesSince(earlier Zones) map[string]string {
	changes := map[string]string{}
	for site, zone := range z {
		if earlier[site] != zone {
			changes[site] = zone
		}
	}
	for site := range earlier {
		if z[site] == "" {
			changes[site] = ""
		}
	}
	return changes
}

// zonesBody is a Zones as the registry has it: what has changed since another, which Base names unless that has no sites.
type zonesBody struct {
	Base    string            `json:"base,omitempty"`
	Changes map[string]string `json:"changes"`
}

// Stored returns the text that the registry has for the zones. Base is empty, or is stored already.
func (z Zones) Stored(base Zones) string {
	if changes := z.ChangesSince(base); len(changes) < len(z) {
		return JSON(zonesBody{base.Name(), changes})
	}
	return JSON(zonesBody{Changes: z})
}

// StoredZones finds zones by their names. The definitions that it serves share each one.
type StoredZones struct {
	texts map[string]string
	found map[string]Zones
}

// NewStoredZones takes what Zones.Stored returned, by name.
func NewStoredZones(texts map[string]string) StoredZones {
	return StoredZones{texts, map[string]Zones{}}
}

// named returns nil unless the zones are stored whole.
func (s StoredZones) named(name string) Zones {
	if z, tried := s.found[name]; tried || s.texts[name] == "" {
		return z
	}
	s.found[name] = nil // so that a circle of bases ends
	var body zonesBody
	if json.Unmarshal([]byte(s.texts[name]), &body) != nil {
		return nil
	}
	z := Zones{}
	maps.Copy(z, s.named(body.Base))
	maps.Copy(z, body.Changes)
	maps.DeleteFunc(z, func(_, zone string) bool { return zone == "" })
	if z.Name() == name {
		s.found[name] = z
	}
	return s.found[name]
}
