package main

import (
	"fmt"
	"math/rand/v2"
	"time"
)

// The traffic of a website, as its SDK reports it.
const (
	openVisits   = 300
	countries    = 120
	referrers    = 40
	agents       = 2000
	robotsShare  = 0.024
	repeatsShare = 0.01
)

var deviceTypes = []string{"mobile", "desktop", "tablet"}

// visit is three or four events of one device.
type visit struct {
	User, Session, Country, Device, Source, Agent, IP string
	Number                                            uint64 // the device's
	robot                                             bool
	left                                              int
}

// hit is one event of a visit.
type hit struct {
	visit
	Kind    string // page_view, like or check_in
	Article uint64
	ID      string
	Time    time.Time
	repeat  bool // it was sent before
}

// hits gives a workload's events in order of time. A device keeps its country, type and agent.
func (w workload) hits() func() hit {
	random := rand.New(rand.NewPCG(1, 2))
	zipf := func(r *rand.Rand, n int) uint64 { return rand.NewZipf(r, 1.1, 1, uint64(n-1)).Uint64() }
	articles := rand.NewZipf(random, 1.1, 1, uint64(w.keys-1))
	newVisit := func() visit {
		number := random.Uint64N(uint64(w.users))
		own := rand.New(rand.NewPCG(number, 7))
		country := zipf(own, countries)
		v := visit{Number: number, User: uuidOf(number), Session: uuidOf(random.Uint64()), left: 3 + random.IntN(2),
			Country: string([]byte{'A' + byte(country/26), 'A' + byte(country%26)}), Device: deviceTypes[own.IntN(len(deviceTypes))],
			Source: fmt.Sprint("source", zipf(random, referrers)), IP: fmt.Sprint("198.18.", own.IntN(256), ".", own.IntN(256)),
			robot: random.Float64() < robotsShare}
		v.Agent = agentOf(zipf(own, agents), v.robot)
		return v
	}
	var open [openVisits]visit
	var last hit
	step, now := time.Duration(w.days)*24*time.Hour/time.Duration(w.events), firstDay
	return func() hit {
		if last.ID != "" && random.Float64() < repeatsShare {
			last.repeat = true
			return last
		}
		v := &open[random.IntN(openVisits)]
		if v.left == 0 {
			*v = newVisit()
		}
		v.left--
		last = hit{visit: *v, Kind: kindOf(random), Article: articles.Uint64(), ID: uuidOf(random.Uint64()), Time: now}
		now = now.Add(step * 100 / 99) // so that the days are full, though some events are repeats
		return last
	}
}

// kindOf gives 80% page views, 15% likes and 5% check-ins.
func kindOf(random *rand.Rand) string {
	switch roll := random.IntN(100); {
	case roll >= 95:
		return "check_in"
	case roll >= 80:
		return "like"
	}
	return "page_view"
}

func agentOf(n uint64, robot bool) string {
	if robot {
		return [...]string{
			"Mozilla/5.0 (compatible; ExampleBot/2.1; +https://search.example/bot.html)",
			"Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) HeadlessChrome/121.0.6167.85 Safari/537.36",
			"Mozilla/5.0 (compatible; News-Crawler; +https://news.example/about)",
		}[n%3]
	}
	return fmt.Sprintf([...]string{
		"Mozilla/5.0 (Linux; Android 14; Pixel 8) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/123.0.%d.0 Mobile Safari/537.36",
		"Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/122.0.%d.0 Safari/537.36",
		"Mozilla/5.0 (iPhone; CPU iPhone OS 17_3 like Mac OS X) AppleWebKit/605.1.15 (KHTML, like Gecko) Version/17.%d Mobile Safari/604.1",
		"Mozilla/5.0 (X11; Linux x86_64; rv:124.0) Gecko/20100101 Firefox/124.%d",
	}[n%4], n/4)
}

// repeats returns what the events that were sent twice add to the figures of a peer, which does not leave them out.
func (w workload) repeats() figures {
	added := figures{}
	if w.style.sdk() == nil {
		return added
	}
	next := w.hits()
	for range w.events {
		h := next()
		if !h.repeat || h.robot {
			continue
		}
		day := h.Time.Format(time.DateOnly)
		switch h.Kind {
		case "like":
			added[fmt.Sprint("likes ", day, " post:", h.Article)]++
		case "page_view":
			for _, key := range w.keysOf(h) {
				added["pv "+day+" "+key]++
			}
		}
	}
	return added
}

// keysOf names the figures that a page view is in.
func (w workload) keysOf(h hit) []string {
	page := fmt.Sprint("/articles/", h.Article)
	keys := []string{"", page}
	if w.cells {
		keys = append(keys, h.Country+" "+h.Device, h.Time.Truncate(time.Hour).Format(time.RFC3339))
	}
	if w.cells && page == pageInCells {
		keys = append(keys, page+" "+h.Country)
	}
	return keys
}
