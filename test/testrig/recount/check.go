package recount

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"

	"github.com/headcount/headcount/aggregators"
	"github.com/headcount/headcount/test/testrig"
)

// Sketch returns that of some members.
func Sketch(members []string) *aggregators.HLL {
	h, _ := aggregators.NewHLL(14)
	for _, member := range members {
		h.Add([]byte(member))
	}
	return h
}

func (r *Recount) estimate(members []string) uint64 {
	if r.PFCount != nil {
		return r.PFCount(members)
	}
	return Sketch(members).Estimate()
}

func (r *Recount) uv(set members) uint64 { return r.estimate(slices.Collect(maps.Keys(set))) }

// alarmingError is four standard errors.
func (r *Recount) alarmingError() float64 {
	if r.PFCount != nil {
		return 4 * 1.04 / 128
	}
	return 4 * 0.649 / 128
}

func row(cells ...any) []string {
	out := make([]string, len(cells))
	for i, cell := range cells {
		out[i] = fmt.Sprint(cell)
	}
	return out
}

// Same fails the test unless a query returns the wanted rows, in any order.
func Same(t testing.TB, dsn string, want [][]string, sql string, args ...any) {
	t.Helper()
	balance := map[string]int{}
	for _, r := range want {
		balance[fmt.Sprintf("%q", r)]++
	}
	for _, r := range testrig.Query(t, dsn, sql, args...) {
		balance[fmt.Sprintf("%q", r)]--
	}
	maps.DeleteFunc(balance, func(_ string, n int) bool { return n == 0 })
	var lines []string
	for _, r := range slices.Sorted(maps.Keys(balance))[:min(10, len(balance))] {
		lines = append(lines, map[bool]string{true: "missing ", false: "extra   "}[balance[r] > 0]+r)
	}
	if len(lines) > 0 {
		t.Errorf("%s %v: %d rows differ, of %d wanted:\n%s", sql, args, len(balance), len(want), strings.Join(lines, "\n"))
	}
}

// Check holds every row of every view against the recount, and returns how many rows that was, by view.
// Of attendance_month it takes at most 40 months.
func (r *Recount) Check(t testing.TB, dsn string) map[string]int {
	t.Helper()
	compared := map[string]int{}
	same := func(view string, want [][]string, sql string, args ...any) {
		t.Helper()
		compared[view] += len(want)
		Same(t, dsn, want, sql, args...)
	}
	var daily, audited, likes, attendance [][]string
	covered := map[key]bool{}
	// Which pages are audited is the product's choice. Every total must be.
	for _, k := range testrig.Query(t, dsn, "SELECT site, day, page FROM uv_error") {
		covered[key{k[0], k[1], k[2]}] = true
	}
	for k, pv := range r.views {
		uv, exact := r.uv(r.visitors[k]), len(r.visitors[k])
		daily = append(daily, row(k.site, k.day, k.key, pv, uv))
		if exact > 0 && (covered[k] || k.key == "") {
			off := float64(uv) - float64(exact)
			share := off / float64(exact)
			audited = append(audited, row(k.site, k.day, k.key, exact, uv, int64(off),
				math.Abs(share) <= 0.0081, math.Abs(share) > r.alarmingError() && math.Abs(off) > 4))
		}
	}
	for k, score := range r.likes {
		likes = append(likes, row(k.site, k.day, k.key, score))
	}
	for k, users := range r.attendance {
		attendance = append(attendance, row(k.site, k.day, k.key, len(users)))
	}
	same("uv_daily", daily, "SELECT site, day, page, pv, uv FROM uv_daily")
	same("uv_error", audited, "SELECT site, day, page, exact, approx, toInt64(round(error * exact)), within_bound, alarm FROM uv_error")
	same("likes_daily", likes, "SELECT site, day, item, score FROM likes_daily")
	same("attendance_daily", attendance, "SELECT site, day, place, users FROM attendance_daily")
	var followers, online, comments [][]string
	for m, h := range r.followers {
		if h.Type == "follow" {
			followers = append(followers, row(m.site, m.key, m.id))
		}
	}
	for m, h := range r.online {
		if h.Type == "online" {
			online = append(online, row(m.site, m.id))
		}
	}
	for m, h := range r.comments {
		comments = append(comments, row(m.site, m.key, m.id, h.first.UnixMicro(), h.User, h.Text))
	}
	same("followers", followers, "SELECT site, target, user FROM followers")
	same("online_users", online, "SELECT site, user FROM online_users")
	same("comments", comments, "SELECT site, item, id, toUnixTimestamp64Micro(ts), user, text FROM comments")
	Same(t, dsn, [][]string{row(r.Rejected)}, "SELECT count() FROM dead_letters")
	compared["dead_letters"] = r.Rejected

	const always = "site = @site, from = '1970-01-01', to = '2149-06-06'"
	for site, users := range r.bySite() {
		same("uv_range", [][]string{row(r.uv(users))}, "SELECT uv FROM uv_range("+always+", pages = [])", clickhouse.Named("site", site))
	}
	for metric, scores := range map[string]map[key]int64{"views": r.views, "likes": r.likes} {
		for site, want := range rankings(scores) {
			same("top_n", want, "SELECT rank, key, score FROM top_n(metric = '"+metric+"', "+always+", n = 100000000)",
				clickhouse.Named("site", site))
		}
	}
	months := r.months()
	for _, k := range someOf(months) {
		same("attendance_month", months[k],
			"SELECT user, days, first_day, longest_streak, full_month FROM attendance_month(site = @site, month = @month)",
			clickhouse.Named("site", k.site), clickhouse.Named("month", k.day))
	}
	return compared
}

// someOf takes months at even steps if there are years of them, as each costs a query.
func someOf(months map[key][][]string) (some []key) {
	const most = 40
	all := slices.SortedFunc(maps.Keys(months), func(a, b key) int {
		return cmp.Or(cmp.Compare(a.site, b.site), cmp.Compare(a.day, b.day))
	})
	for i := 0; i < len(all); i += 1 + len(all)/most {
		some = append(some, all[i])
	}
	return some
}

func (r *Recount) bySite() map[string]members {
	sites := map[string]members{}
	for k, users := range r.visitors {
		if sites[k.site] == nil {
			sites[k.site] = members{}
		}
		maps.Copy(sites[k.site], users)
	}
	return sites
}

func rankings(scores map[key]int64) map[string][][]string {
	totals := map[key]int64{}
	for k, score := range scores {
		totals[key{site: k.site, key: k.key}] += score
	}
	ranked := map[string][][]string{}
	for _, k := range slices.SortedFunc(maps.Keys(totals), func(a, b key) int {
		return cmp.Or(cmp.Compare(totals[b], totals[a]), cmp.Compare(b.key, a.key))
	}) {
		if k.key != "" && totals[k] > 0 {
			ranked[k.site] = append(ranked[k.site], row(len(ranked[k.site])+1, k.key, totals[k]))
		}
	}
	return ranked
}

// months returns attendance_month's rows by site and first day.
func (r *Recount) months() map[key][][]string {
	days := map[key][]int{} // by site, month and user
	for k, users := range r.attendance {
		day, _ := time.Parse(time.DateOnly, k.day)
		for user := range users {
			if at := (key{k.site, k.day[:8] + "01", user}); k.key == "" {
				days[at] = append(days[at], day.Day())
			}
		}
	}
	rows := map[key][][]string{}
	for k, present := range days {
		slices.Sort(present)
		longest, run := 0, 0
		for i, day := range present {
			if i > 0 && present[i-1] != day-1 {
				run = 0
			}
			run++
			longest = max(longest, run)
		}
		first, _ := time.Parse(time.DateOnly, k.day)
		at := key{site: k.site, day: k.day}
		rows[at] = append(rows[at], row(k.key, len(present), present[0], longest, len(present) == first.AddDate(0, 1, -1).Day()))
	}
	return rows
}
