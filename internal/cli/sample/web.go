package sample

import (
	"fmt"
	"math"
	"time"
)

// A value that is listed more often is more common.
var (
	sources   = []string{"google", "google", "google", "", "", "newsletter", "github", "reddit"}
	countries = []string{"US", "US", "US", "DE", "DE", "GB", "IN", "IN", "BR", "JP", "FR"}
	devices   = []string{"mobile", "mobile", "mobile", "desktop", "desktop", "desktop", "tablet"}
	products  = []string{`"pro","price":12.50`, `"pro","price":12.50`, `"starter","price":4.99`, `"team","price":49`}
)

// Event returns a page view, a like, a page's load time or a purchase, at a time. The bytes are reused.
func (t *Traffic) Event(at time.Time) []byte {
	user, rank := 1+t.random.IntN(visitors), t.popular.Uint64()
	if t.random.IntN(5) < 3 {
		user = 1 + user%regulars
	}
	page := fmt.Sprint("/blog/post-", rank)
	if int(rank) < len(sections) {
		page = sections[rank]
	}
	device := devices[user%len(devices)]
	visit := fmt.Sprintf(`"ts":%d,"user":%d,"source":%q,"country":%q,"device":%q`,
		at.Unix(), user, sources[user%len(sources)], countries[user%len(countries)], device)
	switch roll := t.random.IntN(1000); {
	case roll < 100:
		return t.print(`{"type":"like","ts":%d,"user":%d,"item":"article:%d"}`, at.Unix(), user, 100+rank*37%300)
	case roll < 150:
		usual := map[string]float64{"mobile": 900, "desktop": 400, "tablet": 700}[device]
		return t.print(`{"type":"timing",%s,"page":%q,"ms":%.1f}`, visit, page, usual*math.Exp(0.6*t.random.NormFloat64()))
	case roll < 155:
		return t.print(`{"type":"purchase",%s,"product":%s}`, visit, products[t.random.IntN(len(products))])
	}
	return t.print(`{"type":"page_view",%s,"page":%q}`, visit, page)
}
