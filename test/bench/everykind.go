package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"time"

	"github.com/headcount/headcount/internal/servers/stack"
)

// everyKindSettings adds to the default metrics the one kind that they lack.
const everyKindSettings = "metrics: {load_time: {kind: histogram, types: [timing], amount: ms}}\n"

// history is events of every kind, the same on each day, up to the last day of thirtyDays.
type history struct{ days, eventsADay int }

func (h history) events() int { return h.days * h.eventsADay }

// passerBy is the nth of the users who come on one day alone, which is among the last thirty.
func passerBy(n int) string { return fmt.Sprint("passer-by-", n) }

const passersBy = 20

func (h history) source() source {
	var random *rand.Rand
	var popular *rand.Zipf
	start, i := firstDay.AddDate(0, 0, 30-h.days), 0
	return func(b []byte) ([]byte, int) {
		day, nth := i/h.eventsADay, i%h.eventsADay
		i++
		if nth == 0 {
			random = rand.New(rand.NewPCG(1, 2))
			popular = rand.NewZipf(random, 1.1, 1, 19_999)
		}
		user, key := fmt.Sprint(1_000_000+random.IntN(2*h.eventsADay)), popular.Uint64()
		fields := fieldsOfAnyKind(random.IntN(100), key, nth)
		if day == h.days-10 && nth < passersBy {
			user, fields = passerBy(nth), `"type":"page_view","page":"/"`
		}
		at := start.AddDate(0, 0, day).Add(24 * time.Hour / time.Duration(h.eventsADay) * time.Duration(nth))
		return fmt.Appendf(b, `%s{"ts":%d,"user":%q,%s}`, user, at.UnixMilli(), user, fields), len(user)
	}
}

// fieldsOfAnyKind takes a roll from 0 to 99. One event in a hundred is rejected.
func fieldsOfAnyKind(roll int, key uint64, nth int) string {
	switch {
	case roll < 60:
		return fmt.Sprintf(`"type":"page_view","page":"/articles/%d"`, key)
	case roll < 70:
		return fmt.Sprintf(`"type":"like","item":"post:%d"`, key)
	case roll < 85:
		return fmt.Sprintf(`"type":"check_in","place":"door-%d"`, key%5)
	case roll < 90:
		return fmt.Sprintf(`"type":"timing","ms":%d`, key)
	case roll < 94:
		return fmt.Sprintf(`"type":"follow","target":"post:%d"`, key)
	case roll < 96:
		return `"type":"online"`
	case roll < 99:
		return fmt.Sprintf(`"type":"comment","item":"post:%d","id":%d,"text":"Clear and short"`, key, nth)
	}
	return `"type":"like"`
}

// installation is a history that has been counted, with its servers.
type installation struct {
	*server
	history
	dir   string
	flags []string // for any command
}

// install lends use the installation. Nothing is rolled up yet.
func (h history) install(ctx context.Context, use func(*installation) error) error {
	dir, err := stack.NewTempDir()
	if err != nil {
		return err
	}
	defer func() { _ = dir.Remove() }()
	settings := filepath.Join(dir.Path, "settings.yaml")
	if err := os.WriteFile(settings, []byte(everyKindSettings), 0o600); err != nil {
		return err
	}
	return counted(ctx, h.source(), h.events(), []string{"--config=" + settings}, func(t *topic, s *server) error {
		return use(&installation{server: s, history: h, dir: dir.Path, flags: []string{
			"--config=" + settings, "--kafka.brokers=" + t.kafka.Brokers[0], "--clickhouse.dsn=" + s.DSN("default"),
			"--clickhouse.delete_delay=0s",
		}})
	})
}
