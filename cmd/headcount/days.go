package main

import (
	"github.com/spf13/pflag"

	"github.com/headcount/headcount/internal/calendar"
)

func addDays(flags *pflag.FlagSet) *calendar.Choice {
	days := new(calendar.Choice)
	flags.StringVar(&days.From, "from", "", "first day: a date, today or yesterday")
	flags.StringVar(&days.To, "to", "", "last day")
	flags.StringVar(&days.Day, "day", "", "one day, instead of --from and --to")
	flags.StringVar(&days.Month, "month", "", "one month, such as 2024-03, instead of --from and --to")
	return days
}
