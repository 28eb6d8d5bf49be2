package e2e

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/headcount/headcount/test/testrig"
)

// TestHistoryPage follows the page from a ClickHouse table to the figures.
func TestHistoryPage(t *testing.T) {
	t.Parallel()
	s, shop := newSite(t, 2), migratedDatabase(t)
	if err := s.kafka.CreateTopic("history", 2, nil); err != nil {
		t.Fatal(err)
	}
	const ann, bob = "0b1e6a4e-6d55-4c55-9a52-1d0f6f3a7c01", "0b1e6a4e-6d55-4c55-9a52-1d0f6f3a7c02"
	testrig.Exec(t, shop, `CREATE TABLE clicks (action Enum('page_view'), created_at DateTime('UTC'), user_id UUID, path String)
		ENGINE = MergeTree ORDER BY created_at`)
	const expired = 4 // of the first clicks, from the live topic
	var live []string
	for i, click := range [][2]string{
		{"2022-03-01 09:00:00", ann}, {"2023-07-15 12:00:00", ann}, {"2023-07-15 13:00:00", bob}, {"2024-03-06 08:00:00", ann},
		{"2024-03-06 23:59:59", bob}, {"2024-03-07 00:00:00", ann}, {"2024-03-07 10:00:00", ann},
	} {
		testrig.Exec(t, shop, "INSERT INTO clicks VALUES ('page_view', ?, ?, '/')", click[0], click[1])
		if i >= expired {
			ts := strings.Replace(click[0], " ", "T", 1)
			live = append(live, fmt.Sprintf(`{"type":"page_view","ts":"%sZ","user":%q,"page":"/"}`, ts, click[1]))
		}
	}
	s.send(live...)
	address, _ := url.Parse(shop)
	page := strings.NewReplacer("127.0.0.1:8123", testrig.ClickHouseHTTP(t), "shop.clicks", address.Path[1:]+".clicks").
		Replace(read(t, "docs/history.md"))
	s.set("config", "headcount.yaml")
	if commands := follow(t, t.TempDir(), page, s.env); commands < 6 {
		t.Errorf("only %d commands were found", commands)
	}
}

func TestSendTakesColumnsFromFolders(t *testing.T) {
	t.Parallel()
	type like struct {
		TS   string `parquet:"ts"`
		Item string `parquet:"item"`
	}
	s, table := newSite(t, 1), t.TempDir()+"/type=like"
	for _, site := range []string{"blog", "shop"} {
		folder := table + "/site=" + site
		if err := errors.Join(os.MkdirAll(folder, 0o700), parquet.WriteFile(folder+"/0.parquet", []like{{"2024-03-07", "a"}})); err != nil {
			t.Fatal(err)
		}
	}
	send := s.command("send", "0.parquet", "../site=shop/0.parquet")
	send.Dir = table + "/site=blog"
	if out, err := send.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	s.drain()
	s.want("SELECT site, item, score FROM likes_daily ORDER BY site", "blog|a|1", "shop|a|1")
}

func TestSentEventsKeepTheirTimesUnderATolerance(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	s.set("ts_tolerance", "72h")
	const like = `{"type":"like","ts":"2022-03-01T09:00:00Z","item":"%s"}`
	s.send(fmt.Sprintf(like, "from a wrong clock"))
	s.run("send", s.file("old.jsonl", fmt.Sprintf(like, "history")))
	s.drain()
	s.want("SELECT item, day = '2022-03-01' FROM likes_daily", "history|1", "from a wrong clock|0")
}

func TestSendRefusesAnotherFormatAndSkips(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	likes := s.file("likes.csv", "type,ts,item\nlike,2024-03-07,a\nlike,2024-03-07,b\nlike,2024-03-07,c\n")
	s.refused([]string{"send", likes, s.file("likes.xlsx", "PK\x03\x04\x14\x00")}, "likes.xlsx: this is a workbook", "nothing was sent")
	s.refused([]string{"send", likes, s.file("cut.parquet", "PAR1\x15\x04\x15")}, "its end is missing", "nothing was sent")
	s.refused([]string{"send", likes, "--topic", "history", "--startup.timeout", "1s"}, "history", "nothing was sent")
	contains(t, s.run("send", likes, "--skip", "2"), "Sent 1 events")
	s.drain()
	s.want("SELECT item FROM likes_daily", "c")
}
