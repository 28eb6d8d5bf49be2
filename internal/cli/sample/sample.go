// Package sample makes up a small site's traffic for the demo and dev commands.
package sample

import (
	"fmt"
	"math/rand/v2"
	"time"
)

const (
	visitors = 150_000
	regulars = 2_000
	staff    = 400
)

var (
	sections = []string{"/", "/pricing", "/docs", "/blog", "/signup", "/about"}
	places   = []string{"berlin", "lisbon", "remote"}
)

// Traffic is a seeded stream of events.
type Traffic struct {
	random  *rand.Rand
	popular *rand.Zipf
	buf     []byte
}

// New returns the same traffic for the same seed.
func New(seed uint64) *Traffic {
	random := rand.New(rand.NewPCG(seed, 1))
	return &Traffic{random: random, popular: rand.NewZipf(random, 1.2, 2, 299)}
}

// Days sends about perDay events for each of the days before end, with check-ins and one broken record a week.
func (t *Traffic) Days(end time.Time, days, perDay int, send func([]byte) error) error {
	for back := days; back > 0; back-- {
		start := time.Date(end.Year(), end.Month(), end.Day()-back, 0, 0, 0, 0, end.Location())
		events, present := perDay*(85+t.random.IntN(30))/100, 90
		if day := start.Weekday(); day == time.Saturday || day == time.Sunday {
			events, present = events*6/10, 12
		}
		apart := start.AddDate(0, 0, 1).Sub(start) / time.Duration(events)
		for i := range events {
			if err := send(t.Event(start.Add(apart * time.Duration(i)))); err != nil {
				return err
			}
		}
		for user := 1; user <= staff; user++ {
			if t.random.IntN(100) >= present {
				continue
			}
			err := send(t.print(`{"type":"check_in","ts":%d,"user":%d,"place":"%s"}`,
				start.Add(9*time.Hour).Unix(), user, places[user%len(places)]))
			if err != nil {
				return err
			}
		}
		if back%7 == 1 {
			if err := send(t.print(`{"type":"page_view","ts":%d,"us`, start.Unix())); err != nil {
				return err
			}
		}
	}
	return nil
}

// Today sends the part of a day's perDay events that comes before now.
func (t *Traffic) Today(now time.Time, perDay int, send func([]byte) error) (err error) {
	at := time.Date(now.Year(), now.Month(), now.Day(), 0, 0, 0, 0, now.Location())
	for ; at.Before(now) && err == nil; at = at.Add(24 * time.Hour / time.Duration(perDay)) {
		err = send(t.Event(at))
	}
	return err
}

func (t *Traffic) print(format string, args ...any) []byte {
	t.buf = fmt.Appendf(t.buf[:0], format, args...)
	return t.buf
}
