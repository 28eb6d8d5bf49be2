// Package recount works out what the views should hold, the plain way: encoding/json and maps.
// It knows the default metrics in UTC, and times as epoch seconds or RFC 3339.
package recount

import (
	"bytes"
	"encoding/json"
	"strconv"
	"time"
)

type key struct{ site, day, key string }

type members map[string]struct{}

// Recount is the figures of the records added so far.
type Recount struct {
	Counted, Ignored, Rejected int
	// PFCount, unless nil, says that visitors has the estimator redis, and gives its estimate of a set's size.
	PFCount func(members []string) uint64

	views, likes, tags          map[key]int64
	visitors, attendance        map[key]members
	followers, online, comments map[member]*history
	facts                       map[text][]Fact // by type
}

type member struct{ site, key, id text }

// history is the times of a member's first and last events, and the last one.
type history struct {
	first, last time.Time
	event
}

func note(all map[member]*history, m member, at time.Time, e event) {
	if all[m] == nil {
		all[m] = &history{at, at, e}
	}
	if h := all[m]; at.Before(h.first) {
		h.first = at
	} else if at.After(h.last) {
		h.last, h.event = at, e
	}
}

// New returns an empty recount.
func New() *Recount {
	return &Recount{views: map[key]int64{}, likes: map[key]int64{}, tags: map[key]int64{},
		visitors: map[key]members{}, attendance: map[key]members{},
		followers: map[member]*history{}, online: map[member]*history{}, comments: map[member]*history{},
		facts: map[text][]Fact{}}
}

// text is a JSON string or integer.
type text string

func (t *text) UnmarshalJSON(b []byte) error {
	if _, err := strconv.ParseUint(string(bytes.TrimPrefix(b, []byte("-"))), 10, 64); err == nil {
		*t = text(b)
		return nil
	}
	if isUUID := len(b) == len(`""`)+36 && bytes.Count(b, []byte("-")) == 4; isUUID {
		b = bytes.ToLower(b)
	}
	return json.Unmarshal(b, (*string)(t))
}

type event struct {
	Type, Site, TS, User, Page, Item, Place, Target, ID, Text, Country text
	Count                                                              *int64
	Tags                                                               []text
}

// Add takes a record's value.
func (r *Recount) Add(value []byte) {
	var e event
	switch {
	case len(value) == 0:
		r.Ignored++
	case json.Unmarshal(value, &e) != nil || e.Type == "":
		r.Rejected++
	default:
		*r.count(e)++
	}
}

// count returns the counter of the event's outcome.
func (r *Recount) count(e event) *int {
	required, known := map[text]text{"page_view": e.Page, "like": e.Item, "unlike": e.Item, "check_in": e.User,
		"follow": e.Target, "unfollow": e.Target, "online": e.User, "offline": e.User, "comment": e.ID}[e.Type]
	if !known {
		return &r.Ignored
	}
	at, err := time.Parse(time.RFC3339, string(e.TS))
	if seconds, notNumber := strconv.ParseInt(string(e.TS), 10, 64); notNumber == nil {
		at, err = time.Unix(seconds, 0), nil
	}
	if err != nil || required == "" {
		return &r.Rejected
	}
	r.keepFact(e, at)
	in := func(k text) key { return key{string(e.Site), at.UTC().Format(time.DateOnly), string(k)} }
	switch e.Type {
	case "page_view":
		r.views[in(e.Page)]++
		r.views[in("")]++
		for _, tag := range append(e.Tags, "") {
			r.tags[in(tag)]++
		}
		join(r.visitors, e.User, in(e.Page), in(""))
	case "check_in":
		join(r.attendance, e.User, in(e.Place), in(""))
	case "follow", "unfollow":
		note(r.followers, member{e.Site, e.Target, e.User}, at, e)
	case "online", "offline":
		note(r.online, member{e.Site, "", e.User}, at, e)
	case "comment":
		note(r.comments, member{e.Site, e.Item, e.ID}, at, e)
	default:
		amount := int64(1)
		if e.Count != nil {
			amount = *e.Count
		}
		if e.Type == "unlike" {
			amount = -amount
		}
		r.likes[in(e.Item)] += amount
	}
	return &r.Counted
}

func join(sets map[key]members, user text, keys ...key) {
	for _, k := range keys {
		if user == "" {
			return
		}
		if sets[k] == nil {
			sets[k] = members{}
		}
		sets[k][string(user)] = struct{}{}
	}
}
