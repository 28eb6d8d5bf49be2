package query_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/headcount/headcount/test/testrig/inprocess"
)

func TestAStreakIsCurrentWhileItsDayMayLastSomewhere(t *testing.T) {
	s := inprocess.New(t).WithFile("metrics: {attendance: {day_zone: tz}}")
	now := time.Now().UTC()
	checkIn := func(user, zone string, daysAgo int) {
		s.Send(fmt.Sprintf(`{"type":"check_in","user":%q,"tz":%q,"ts":%d}`, user, zone, now.AddDate(0, 0, -daysAgo).Unix()))
	}
	checkIn("east", "Etc/GMT-14", 0)
	checkIn("west", "Etc/GMT+12", 1)
	checkIn("gone", "Etc/GMT+12", 2)
	s.Drain()
	got := s.Ask(fmt.Sprintf("SELECT member, current_streak FROM member_streaks(metric = 'attendance', site = '', key = '', member = '', "+
		"from = '2024-01-01', to = '%s') ORDER BY member", now.Add(14*time.Hour).Format(time.DateOnly)))
	if westernDayEnded := now.Hour() < 12 && time.Now().UTC().Hour() >= 12; got != "[[east 1] [gone 0] [west 1]]" && !westernDayEnded {
		t.Errorf("the current streaks are %s", got)
	}
}
