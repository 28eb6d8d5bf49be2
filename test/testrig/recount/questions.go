package recount

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/headcount/headcount/test/testrig"
)

// Answer is the rows that `headcount query` should print, in order.
type Answer struct {
	Args []string
	Rows [][]string
}

func plus(day string, n int) string {
	t, _ := time.Parse(time.DateOnly, day)
	return t.AddDate(0, 0, n).Format(time.DateOnly)
}

// totalsOf returns the default site's totals by day.
func totalsOf[T any](all map[key]T) map[string]T {
	days := map[string]T{}
	for k, v := range all {
		if k.site == "" && k.key == "" {
			days[k.day] = v
		}
	}
	return days
}

func sorted[T any](m map[string]T) []string { return slices.Sorted(maps.Keys(m)) }

func lastDay(all map[key]members) (last string) {
	for k := range all {
		last = max(last, k.day)
	}
	return last
}

// Answers asks the default site each question, over all days and over all but the first and last.
func (r *Recount) Answers() (answers []Answer) {
	views, visitors, attendance := totalsOf(r.views), totalsOf(r.visitors), totalsOf(r.attendance)
	days := slices.Concat(sorted(views), sorted(attendance))
	for k := range r.likes {
		days = append(days, k.day)
	}
	last := slices.Max(days)
	for _, span := range [][2]string{{slices.Min(days), last}, {plus(sorted(views)[0], 1), plus(last, -1)}} {
		from, to := span[0], span[1]
		add := func(rows [][]string, args ...string) {
			answers = append(answers, Answer{append(args, "--from", from, "--to", to), rows})
		}
		within := func(days []string) []string {
			return slices.DeleteFunc(days, func(day string) bool { return day < from || day > to })
		}
		var daily, present [][]string
		for _, day := range within(sorted(views)) {
			daily = append(daily, row(day, views[day], r.uv(visitors[day])))
		}
		for _, day := range within(sorted(attendance)) {
			present = append(present, row(day, len(attendance[day])))
		}
		add(daily, "uv")
		add(present, "attendance")
		top := r.askScores("views", r.views, from, to, add)
		r.askScores("likes", r.likes, from, to, add)
		both := members{}
		for _, day := range within(sorted(views)) {
			maps.Copy(both, r.visitors[key{"", day, top[0][1]}])
			maps.Copy(both, r.visitors[key{"", day, top[1][1]}])
		}
		add([][]string{row(r.uv(both))}, "uv-range", "--page", top[0][1], "--page", top[1][1])
		askCohorts("visitors", visitors, within(sorted(visitors)), lastDay(r.visitors), add)
		askCohorts("attendance", attendance, within(sorted(attendance)), lastDay(r.attendance), add)
		askStreaks(attendance, from, to, add)
	}
	for _, day := range sorted(attendance)[:min(8, len(attendance))] {
		// Of these five days, one is a holiday and one is outside the working week.
		all := maps.Clone(attendance[day])
		maps.DeleteFunc(all, func(user string, _ struct{}) bool {
			return !attendance[plus(day, 2)].has(user) || !attendance[plus(day, 3)].has(user)
		})
		t, _ := time.Parse(time.DateOnly, day)
		answers = append(answers, Answer{[]string{"full-attendance", "--from", day, "--to", plus(day, 4), "--holidays", plus(day, 1),
			"--workdays", fmt.Sprint(t.AddDate(0, 0, -2).Weekday(), "-", t.AddDate(0, 0, 3).Weekday())}, Column(sorted(all))})
	}
	return answers
}

// Column makes a row of each cell.
func Column(cells []string) (rows [][]string) {
	for _, cell := range cells {
		rows = append(rows, []string{cell})
	}
	return rows
}

func (m members) has(user string) bool {
	_, ok := m[user]
	return ok
}

func (r *Recount) askScores(metric string, all map[key]int64, from, to string, add func([][]string, ...string)) [][]string {
	scores := maps.Clone(all)
	maps.DeleteFunc(scores, func(k key, _ int64) bool { return k.day < from || k.day > to })
	top := rankings(scores)[""]
	add(top[:min(25, len(top))], "top", "-n", "25", "--metric", metric)
	if len(top) > 0 {
		high, low := top[len(top)/10], top[len(top)/3]
		first := slices.IndexFunc(top, func(r []string) bool { return r[2] == high[2] })
		end := slices.IndexFunc(top, func(r []string) bool { return r[2] == low[2] })
		for end < len(top) && top[end][2] == low[2] {
			end++
		}
		add([][]string{low}, "rank", low[1], "--metric", metric)
		add(top[first:end], "scores", "--min", low[2], "--max", high[2], "--metric", metric)
	}
	return top
}

func askCohorts(metric string, byDay map[string]members, days []string, last string, add func([][]string, ...string)) {
	firstSeen := map[string]string{}
	for _, day := range sorted(byDay) {
		for user := range byDay[day] {
			firstSeen[user] = cmp.Or(firstSeen[user], day)
		}
	}
	var growth, kept, keptActive [][]string
	for _, day := range days {
		fresh := maps.Clone(byDay[day])
		maps.DeleteFunc(fresh, func(user string, _ struct{}) bool { return firstSeen[user] != day })
		growth = append(growth, row(day, len(byDay[day]), len(fresh), len(byDay[day])-len(fresh)))
		for rows, cohort := range map[*[][]string]members{&kept: fresh, &keptActive: byDay[day]} {
			for _, n := range []int{1, 7} {
				back, later := 0, byDay[plus(day, n)]
				for user := range cohort {
					if later.has(user) {
						back++
					}
				}
				if len(cohort) > 0 && plus(day, n) <= last {
					*rows = append(*rows, row(day, n, len(cohort), back, math.RoundToEven(float64(back)/float64(len(cohort))*1e4)/1e4))
				}
			}
		}
	}
	add(growth, "new-users", "--metric", metric)
	add(kept, "retention", "--after", "1,7", "--metric", metric)
	add(keptActive, "retention", "--after", "7,1", "--active", "--metric", metric)
}

func askStreaks(byDay map[string]members, from, to string, add func([][]string, ...string)) {
	type streak struct {
		user, last, end    string
		days, run, longest int
	}
	users := map[string]*streak{}
	for day := from; day <= to; day = plus(day, 1) {
		before := plus(day, -1)
		for user := range byDay[day] {
			s := cmp.Or(users[user], &streak{user: user})
			users[user] = s
			if s.last != before {
				s.run = 0
			}
			s.days, s.run, s.last = s.days+1, s.run+1, day
			if s.run > s.longest {
				s.longest, s.end = s.run, day
			}
		}
	}
	var rows [][]string
	for _, s := range slices.SortedFunc(maps.Values(users), func(a, b *streak) int {
		return cmp.Or(b.longest-a.longest, b.days-a.days, cmp.Compare(a.user, b.user))
	}) {
		if s.last < plus(to, -1) {
			s.run = 0
		}
		rows = append(rows, row(s.user, s.days, s.longest, plus(s.end, 1-s.longest), s.end, s.run))
	}
	add(rows, "streaks", "-n", "0")
	for _, r := range rows[:min(3, len(rows))] {
		var calendar [][]string
		for day := from; day <= to; day = plus(day, 1) {
			calendar = append(calendar, row(day, byDay[day].has(r[0])))
		}
		add([][]string{r}, "streaks", r[0])
		add(calendar, "calendar", r[0])
	}
}

// CheckRollups holds the three rollups against the recount, and wants no false alarm of lost rows.
func (r *Recount) CheckRollups(t testing.TB, dsn string, top int) {
	t.Helper()
	var daily, exact, attendance, ranked [][]string
	for k, pv := range r.views {
		daily = append(daily, row(k.site, k.day, k.key, pv, r.uv(r.visitors[k])))
		if k.key == "" && len(r.visitors[k]) > 0 {
			exact = append(exact, row(k.site, k.day, len(r.visitors[k]), int(r.uv(r.visitors[k]))-len(r.visitors[k])))
		}
	}
	for k, users := range r.attendance {
		attendance = append(attendance, row(k.site, k.day, k.key, len(users)))
	}
	for metric, all := range map[string]map[key]int64{"views": r.views, "likes": r.likes, "tags": r.tags} {
		byDay := map[string]map[key]int64{}
		for k, score := range all {
			if byDay[k.day] == nil {
				byDay[k.day] = map[key]int64{}
			}
			byDay[k.day][k] = score
		}
		for day, scores := range byDay {
			for site, rows := range rankings(scores) {
				for _, cells := range rows[:min(top, len(rows))] {
					ranked = append(ranked, append(row(metric, site, day), cells...))
				}
			}
		}
	}
	Same(t, dsn, daily, "SELECT site, day, page, pv, uv FROM rollup_uv")
	Same(t, dsn, exact, "SELECT site, day, exact, toInt64(round(error * exact)) FROM rollup_uv WHERE page = '' AND exact > 0")
	Same(t, dsn, attendance, "SELECT * FROM rollup_attendance")
	Same(t, dsn, ranked, "SELECT * FROM rollup_top")
	if !testrig.IsOtherBinary() {
		Same(t, dsn, nil, "SELECT * FROM losses")
	}
}
