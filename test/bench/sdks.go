package main

import (
	"fmt"
	"strings"
)

// sdk is one shape of a website's events.
type sdk struct {
	name     string
	write    func(b []byte, h hit) []byte
	settings string // but for the dimensions
	// dimensions has the fields country, device and source.
	dimensions string
}

func (s style) sdk() *sdk { return map[style]*sdk{segment: &segmentSDK, postHog: &postHogSDK}[s] }

const (
	webSettings = `
urls: {normalize: true}
ignore:
  bots: {field: %s, contains: [bot/, crawler, spider, headless]}
`
	webCells = `
metrics:
  views: {by: [country, device, source], every: 1h}
  visitors: {by: [country, device, source], every: 1h}
`
)

// web is two million events of half a million devices, keyed by device.
func web(s style) workload {
	return workload{layout: layout{partitions: 16}, style: s, events: scaled(2_000_000), users: 500_000, keys: 20_000, days: 3}
}

func (s *sdk) source(next func() hit) source {
	return func(b []byte) ([]byte, int) {
		h := next()
		return s.write(append(b, h.User...), h), len(h.User)
	}
}

func (s *sdk) settingsFile(cells bool) string {
	if cells {
		return settingsFile(s.settings + s.dimensions + webCells)
	}
	return settingsFile(s.settings)
}

// segmentSDK writes about a kilobyte of nested objects, with no spaces and only ASCII.
var segmentSDK = sdk{
	name: "Segment", write: writeSegment,
	settings: fmt.Sprintf(webSettings, "context.userAgent") + `
dedupe: {id: messageId}
types: {page_view: [page], like: [Product Liked], check_in: [Checked In]}
fields:
  type: [event, type]
  ts: timestamp
  user: anonymousId
  page: context.page.url
  item: properties.product_id
`,
	dimensions: `  country: context.location.country
  device: context.device.type
  source: context.campaign.source
`,
}

func writeSegment(b []byte, h hit) []byte {
	page := fmt.Sprintf(`{"path":"/articles/%d","referrer":"https://www.%s.example/","search":"?ref=feed",`+
		`"title":"Article %[1]d \u2013 The Daily Example","url":"https://daily.example/articles/%[1]d?ref=feed"}`, h.Article, h.Source)
	b = fmt.Appendf(b, `{"anonymousId":%q,"context":{"campaign":{"source":%q,"medium":"referral"},"device":{"type":%q},"ip":%q,`+
		`"library":{"name":"analytics.js","version":"next-1.66.0"},"locale":"en-US","location":{"country":%q},"page":%s,"userAgent":%q},`,
		h.User, h.Source, h.Device, h.IP, h.Country, page, h.Agent)
	call, properties, login := "track", `{"door":3}`, "null"
	switch h.Kind {
	case "page_view":
		call, properties = "page", page
	case "like":
		b = append(b, `"event":"Product Liked",`...)
		properties = fmt.Sprintf(`{"product_id":"post:%d","position":%d}`, h.Article, h.left)
	default:
		b = append(b, `"event":"Checked In",`...)
	}
	if h.Number%4 == 0 {
		login = fmt.Sprintf(`"%d"`, h.Number)
	}
	return fmt.Appendf(b, `"integrations":{},"messageId":%q,"properties":%s,"receivedAt":%q,"sentAt":%[3]q,"timestamp":%[3]q,`+
		`"type":%q,"userId":%s}`, h.ID, properties, h.Time.Format("2006-01-02T15:04:05.000Z"), call, login)
}

// postHogSDK writes many short properties of all types, some of which come and go, as Python prints them: with spaces.
var postHogSDK = sdk{
	name: "PostHog", write: writePostHog,
	settings: fmt.Sprintf(webSettings, "properties.$raw_user_agent") + `
dedupe: {id: uuid}
types: {page_view: [$pageview], like: [post_liked], check_in: [checked_in]}
fields:
  type: event
  ts: timestamp
  user: distinct_id
  page: properties.$current_url
  item: properties.post
`,
	dimensions: `  country: properties.$geoip_country_code
  device: properties.$device_type
  source: properties.utm_source
`,
}

var postHogEvents = map[string]string{"page_view": "$pageview", "like": "post_liked", "check_in": "checked_in"}

func writePostHog(b []byte, h hit) []byte {
	b = fmt.Appendf(b, `{"uuid": %q, "event": %q, "properties": {"$os": "Android", "$os_version": "14.0.0", "$browser": "Chrome", `+
		`"$device_type": %q, "$current_url": "https://daily.example/articles/%d/?utm_source=%s&utm_medium=referral#top", `+
		`"$host": "daily.example", "$pathname": "/articles/%[4]d/", "$raw_user_agent": %[6]q, "$browser_version": %d, `+
		`"$screen_height": %d, "$screen_width": %d, "$lib": "web", "$lib_version": "1.116.6", "$time": %.3f, "$is_identified": %t, `,
		h.ID, postHogEvents[h.Kind], h.Device, h.Article, h.Source, h.Agent, 100+h.Number%24, 640+h.Number%800, 360+h.Number%1500,
		float64(h.Time.UnixMilli())/1000, h.Number%4 == 0)
	flags := []string{`"new-header"`, `"dark-mode"`, `"fast-checkout"`}[:h.Number%4]
	b = fmt.Appendf(b, `"$active_feature_flags": [%s], `, strings.Join(flags, ", "))
	for _, flag := range flags {
		b = fmt.Appendf(b, `"$feature/%s: true, `, flag[1:])
	}
	if h.left%2 == 0 {
		b = fmt.Appendf(b, `"$prev_pageview_max_scroll_percentage": 0.%d, "$prev_pageview_duration": %d.5, `, h.Article, h.Number%300)
	}
	if h.Kind == "like" {
		b = fmt.Appendf(b, `"post": "post:%d", `, h.Article)
	}
	return fmt.Appendf(b, `"$session_id": %q, "$referrer": "https://www.%s.example/", "utm_source": %[2]q, "utm_campaign": null, `+
		`"title": "Artículo %d – \"El Ejemplo\"", "$ip": %q, "$geoip_country_code": %q}, "distinct_id": %q, "timestamp": %q, "team_id": 1}`,
		h.Session, h.Source, h.Article, h.IP, h.Country, h.User, h.Time.Format("2006-01-02T15:04:05.000000-07:00"))
}
