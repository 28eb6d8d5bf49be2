package e2e

import (
	"context"
	"flag"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/headcount/headcount/internal/servers/stack"
	"github.com/headcount/headcount/internal/testing/testrig"
	"github.com/headcount/headcount/internal/tools/sample"
)

var screenshots = flag.String("screenshots", "", "directory for pictures of the dashboard")

type browser struct {
	t   *testing.T
	ctx context.Context
}

func newBrowser(t *testing.T) *browser {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(testrig.Need(t, "chromium")), chromedp.NoSandbox,
		chromedp.WSURLReadTimeout(2*time.Minute), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	ctx, stop := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(stop)
	ctx, _ = chromedp.NewContext(ctx)
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
	t.Cleanup(cancel)
	return &browser{t, ctx}
}

func (b *browser) value(script string) string {
	b.t.Helper()
	text, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+script+")"))
	if err != nil {
		b.t.Fatal(err)
	}
	return text
}

// look returns the page's text once it has loaded.
func (b *browser) look(picture string, first ...chromedp.Action[chromedp.Void]) string {
	b.t.Helper()
	if err := chromedp.Do(b.ctx, append(first, chromedp.WaitReady(chromedp.CSS(`main[aria-busy=false]`)))...); err != nil {
		b.t.Fatal(err)
	}
	if *screenshots != "" {
		png, _ := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
		_ = os.WriteFile(filepath.Join(*screenshots, picture+".png"), png, 0o644)
	}
	return b.value("document.body.innerText")
}

func TestDashboard(t *testing.T) {
	t.Parallel()
	b, s := newBrowser(t), newSite(t, 2)
	server, err := stack.StartClickHouse(t.Context(), stack.ClickHouseOptions{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = server.Close() })
	s.dsn = server.DSN("headcount")
	s.set("clickhouse.dsn", s.dsn)
	url := s.work("--flush.interval=300ms")
	contains(t, b.look("empty", chromedp.EmulateViewport(1320, 900), chromedp.Navigate(url)), "Nothing has been counted", "No likes",
		"No record was rejected")

	const script = `<script>document.title=1</script><img src=x onerror=document.title=2>`
	var values []string
	_ = sample.New(1).Days(time.Date(2024, 4, 1, 0, 0, 0, 0, time.UTC), 31, 12_000, func(value []byte) error {
		values = append(values, string(value))
		return nil
	})
	s.send(append(values, `{"type":"page_view","ts":"2024-03-31","user":1,"site":"`+script+`","page":"`+script+`"}`)...)
	s.drain("--http.addr=off")
	live := b.look("live", chromedp.Reload())
	s.run("rollup", "--to", "2024-03-20")
	mixed := b.look("dashboard", chromedp.Reload())
	contains(t, mixed, "on 30 days", "/pricing", "article:100", "no alarm", "invalid JSON", "as of their rollups")
	if figures, _, _ := strings.Cut(live, "All figures are live"); !strings.HasPrefix(mixed, figures) {
		t.Errorf("live:\n%s\nwith rollups:\n%s", live, mixed)
	}
	got := b.value(`[document.querySelectorAll("canvas").length, document.querySelectorAll(".heat i[title]").length,
		performance.getEntriesByType("resource").every(r => r.name.startsWith(location.origin))]`)
	if got != "2,30,true" {
		t.Errorf("charts, days in the heat map, and whether all is local: %s", got)
	}
	s.run("metric", "rebuild", "likes")
	awaitPage(t, url+"/panels/likes?to=2024-03-10", "article:100")
	foreign, _ := http.NewRequestWithContext(t.Context(), "GET", url+"/panels/uv", nil)
	foreign.Host = "elsewhere.example"
	answer, err := http.DefaultClient.Do(foreign)
	if err != nil || answer.Body.Close() != nil || answer.StatusCode != http.StatusForbidden {
		t.Error("another site's name was served:", answer, err)
	}
	b.look("week", chromedp.Click(chromedp.CSS(`button[value="7"]`)))
	s.want("SELECT sum(pv) FROM uv_daily WHERE site = '' AND page = '' AND day >= '2024-03-25'",
		strings.ReplaceAll(b.value(`document.querySelector("#tile-pv").firstChild.data`), ",", ""))

	b.value(`(s => (s.selectedIndex = 1, s.onchange()))(document.querySelector("select"))`)
	b.look("script")
	contains(t, b.value(`document.querySelector("#pages").innerText`), script)
	if got := b.value(`[document.title, document.querySelectorAll("body script, main img").length]`); got != "headcount,0" {
		t.Errorf("a page's name became markup: %s", got)
	}
	contains(t, b.look("phone", chromedp.EmulateViewport(390, 800), chromedp.Navigate(url+"?from=2024-03-09&to=2024-03-01")),
		"first day is after the last")

	server.Kill()
	contains(t, b.look("down", chromedp.EmulateViewport(1320, 900), chromedp.Navigate(url)), "cannot be read", "clickhouse at",
		"Not available")
	awaitPage(t, url+"/metrics", "headcount_flush_age_seconds")
}
