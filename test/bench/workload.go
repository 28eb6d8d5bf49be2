package main

import (
	"encoding/binary"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/google/uuid"
)

type style int

const (
	integers style = iota
	uuids
	nested // about 600 bytes, with integer ids
	segment
	postHog
)

// workload is 80% page views, 15% likes and 5% check-ins.
type workload struct {
	layout
	style                     style
	events, users, keys, days int
	revisions                 int  // of each metric, if more than one
	inTurn                    bool // every user comes, instead of users at random
	cells                     bool // views and visitors have two dimensions, and hours
	shuffled                  bool // the days come at random, instead of in order
}

var firstDay = time.Date(2024, 3, 1, 0, 0, 0, 0, time.UTC)

func standard(s style) workload {
	return workload{style: s, events: scaled(5_000_000), users: 1_000_000, keys: 20_000, days: 3}
}

// source appends the next record's key and then its value, and returns the key's length.
type source func(b []byte) (_ []byte, keyBytes int)

// settings are what headcount needs beyond its defaults.
func (w workload) settings() []string {
	switch {
	case w.style.sdk() != nil:
		return []string{w.style.sdk().settingsFile(w.cells)}
	case w.cells:
		return []string{settingsFile(cellSettings)}
	case w.style == nested:
		return []string{"--fields.user=actor.id", "--fields.page=properties.page", "--fields.item=properties.item"}
	}
	return nil
}

func (w workload) source() source {
	if s := w.style.sdk(); s != nil {
		return s.source(w.hits())
	}
	random := rand.New(rand.NewPCG(1, 2))
	popular, i := rand.NewZipf(random, 1.1, 1, uint64(w.keys-1)), 0
	return func(b []byte) ([]byte, int) {
		start := len(b)
		id := random.Uint64N(uint64(w.users))
		if w.inTurn {
			id = uint64(i * stride % w.users)
		}
		b = w.style.appendUser(b, id)
		user := b[start:]
		kind, field := kindOf(random), `"page":"/articles/`
		switch kind {
		case "check_in":
			field = `"via":"door-`
		case "like":
			field = `"item":"post:`
		}
		b = append(append(append(b, `{"type":"`...), kind...), `","ts":`...)
		nth := i
		if w.shuffled {
			nth = random.IntN(w.events)
		}
		b = strconv.AppendInt(b, firstDay.UnixMilli()+int64(w.days)*86_400_000*int64(nth)/int64(w.events), 10)
		i++
		switch w.style {
		case integers:
			b = append(append(append(b, `,"user":`...), user...), ',')
		case uuids:
			b = append(append(append(b, `,"user":"`...), user...), `",`...)
		case nested:
			b = append(append(append(b, `,"message_id":"`...), uuidOf(random.Uint64())...), `","actor":{"id":`...)
			b = append(append(append(b, user...), `,"plan":"free","verified":true},"context":`...), contexts[random.IntN(len(contexts))]...)
			b = append(b, `,"properties":{"title":"An article that was worth reading","scroll":0.75,"tags":["news","tech"],`...)
		}
		if w.cells {
			b = appendDimensions(b, id)
		}
		b = append(strconv.AppendUint(append(b, field...), popular.Uint64(), 10), `"}`...)
		if w.style == nested {
			b = append(b, '}')
		}
		return b, len(user)
	}
}

func (s style) appendUser(b []byte, id uint64) []byte {
	if s == uuids {
		return append(b, uuidOf(id)...)
	}
	return strconv.AppendUint(b, id, 10)
}

func uuidOf(n uint64) string {
	var id uuid.UUID
	random := rand.NewPCG(n, n*0x9e3779b97f4a7c15)
	binary.BigEndian.PutUint64(id[:], random.Uint64())
	binary.BigEndian.PutUint64(id[8:], random.Uint64())
	return id.String()
}

var contexts = []string{
	`{"locale":"en-GB","timezone":"Europe/London","ip":"192.0.2.17","screen":{"width":1920,"height":1080,"density":2},` +
		`"agent":"Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/122.0 Safari/537.36",` +
		`"campaign":{"source":"newsletter","medium":"email","name":"spring"},"library":{"name":"web","version":"4.1.0"}}`,
	`{"locale":"pt-BR","timezone":"America/Sao_Paulo","ip":"198.51.100.203","screen":{"width":390,"height":844,"density":3},` +
		`"agent":"Mozilla/5.0 (iPhone; CPU iPhone OS 17_3 like Mac OS X) AppleWebKit/605.1.15 (KHTML, like Gecko) Mobile/15E148",` +
		`"campaign":{"source":"search","medium":"organic","name":null},"library":{"name":"ios","version":"2.12.3"}}`,
}
