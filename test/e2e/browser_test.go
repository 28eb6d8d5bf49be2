package e2e

import (
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/headcount/headcount/test/testrig"
)

var screenshots = flag.String("screenshots", "", "directory for pictures of the dashboard")

type browser struct {
	t   *testing.T
	ctx context.Context
	url string
}

func newBrowser(t *testing.T, url string) *browser {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(testrig.Need(t, "chromium")), chromedp.NoSandbox,
		chromedp.WSURLReadTimeout(2*time.Minute), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
		chromedp.Flag("lang", "en-US"))
	ctx, stop := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(stop)
	ctx, _ = chromedp.NewContext(ctx)
	b := &browser{t, ctx, url}
	b.do(chromedp.EmulateViewport(1280, 900))
	return b
}

func (b *browser) do(actions ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	if err := chromedp.Do(b.ctx, actions...); err != nil {
		b.t.Fatal(err)
	}
}

func (b *browser) value(script string, args ...any) string {
	b.t.Helper()
	text, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+fmt.Sprintf(script, args...)+")"))
	if err != nil {
		b.t.Fatal(script, err)
	}
	return text
}

func (b *browser) await(condition string, args ...any) {
	b.t.Helper()
	eventually(b.t, fmt.Sprintf(condition, args...), func() bool { return b.value(condition, args...) == "true" })
}

// text is what an element shows, on one line.
func (b *browser) text(selector string) string {
	b.t.Helper()
	return strings.Join(strings.Fields(b.value(`document.querySelector(%q)?.innerText`, selector)), " ")
}

func (b *browser) shows(selector string, words ...string) {
	b.t.Helper()
	contains(b.t, b.text(selector), words...)
}

func (b *browser) lacks(selector string, words ...string) {
	b.t.Helper()
	for _, word := range words {
		if text := b.text(selector); strings.Contains(text, word) {
			b.t.Errorf("want no %q in:\n%s", word, text)
		}
	}
}

func (b *browser) is(script, want string) {
	b.t.Helper()
	if got := b.value("%s", script); got != want {
		b.t.Errorf("%s: got %s, want %s", script, got, want)
	}
}

func (b *browser) loaded() {
	b.t.Helper()
	b.await(`document.querySelector("main")?.ariaBusy === "false"`)
}

func (b *browser) open(query string) {
	b.t.Helper()
	b.do(chromedp.Navigate(b.url + "/" + query))
	b.loaded()
}

// refresh does what the page does every 30 seconds.
func (b *browser) refresh() {
	b.t.Helper()
	b.loaded()
	b.value(`document.dispatchEvent(new Event("visibilitychange"))`)
	b.loaded()
}

// refreshUntil waits for what a flush, or a server that comes back, will bring.
func (b *browser) refreshUntil(selector string, words ...string) {
	b.t.Helper()
	eventually(b.t, fmt.Sprint(words, " in ", selector), func() bool {
		b.refresh()
		text := b.text(selector)
		return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(text, word) })
	})
}

// click presses the link or the button within an element whose text starts so.
func (b *browser) click(within, text string) {
	b.t.Helper()
	b.value(`[...document.querySelectorAll(%q)].find(e => e.innerText.startsWith(%q)).click()`, within+" :is(a, button)", text)
	b.loaded()
}

func (b *browser) chooseSite(site string) {
	b.t.Helper()
	b.value(`(select => (select.value = %q, select.dispatchEvent(new Event("change"))))(document.querySelector("select"))`, site)
}

// pointAt returns what the main chart tells of the point that is so far across it.
func (b *browser) pointAt(share float64) string {
	b.t.Helper()
	b.value(`document.querySelector("#lead").scrollIntoView()`)
	b.await(`document.querySelector("#lead .uplot").clientWidth > 300`)
	var x, y float64
	_, _ = fmt.Sscan(b.value(`(r => [r.left + 1 + (r.width - 2) * %v, r.top + 50].join(" "))(
		document.querySelector("#lead .u-over").getBoundingClientRect())`, share), &x, &y)
	b.do(chromedp.MouseEvent("mouseMoved", 0, 0))
	b.await(`document.querySelector("#lead .tip").hidden`)
	b.do(chromedp.MouseEvent("mouseMoved", x, y))
	b.await(`!document.querySelector("#lead .tip").hidden`)
	return b.text("#lead .tip")
}

// csv returns the file that a card's button saves.
func (b *browser) csv(card string) string {
	b.t.Helper()
	b.value(`(window.saved = null, URL.createObjectURL = blob => (blob.text().then(text => window.saved = text), "about:blank"),
		HTMLAnchorElement.prototype.click = function () { if (!this.download) HTMLElement.prototype.click.call(this) })`)
	b.click(card, "CSV")
	b.await("window.saved !== null")
	return b.value("window.saved")
}

func (b *browser) picture(name string) {
	if *screenshots != "" {
		png, _ := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
		_ = os.WriteFile(filepath.Join(*screenshots, name+".png"), png, 0o644)
	}
}

func card(name string) string { return `[data-name="` + name + `"]` }
