package main

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/headcount/headcount/internal/query"
)

var membersQuestion = question{
	use: "members KEY", short: "A set's members, such as an account's followers", example: "members gz:65\nmembers gz:65 --count",
	args: cobra.ExactArgs(1), metric: "followers", kinds: []string{"set"}, reach: noDays,
	setup: func(flags *pflag.FlagSet) answer {
		listing := addListing(flags)
		return func(ctx context.Context, a *asked) error {
			return a.print(ctx, "members", listing(query.Args{"key": a.args[0]}))
		}
	},
}

var isMemberQuestion = question{
	use: "is-member KEY MEMBER", short: "Whether a set has a member", example: "is-member gz:65 1001",
	args: cobra.ExactArgs(2), metric: "followers", kinds: []string{"set"}, reach: noDays,
	setup: func(*pflag.FlagSet) answer {
		return func(ctx context.Context, a *asked) error {
			return a.print(ctx, "is member", query.Args{"key": a.args[0], "member": a.args[1]})
		}
	},
}

var onlineQuestion = question{
	use: "online [USER]", short: "Who is online, how many, or whether one user is", example: "online --count\nonline 1001",
	args: cobra.MaximumNArgs(1), metric: "online", kinds: []string{"set"}, reach: noDays,
	setup: func(flags *pflag.FlagSet) answer {
		listing := addListing(flags)
		return func(ctx context.Context, a *asked) error {
			if len(a.args) > 0 {
				return a.print(ctx, "is member", query.Args{"key": "", "member": a.args[0]})
			}
			return a.print(ctx, "members", listing(query.Args{"key": ""}))
		}
	},
}

func algebraQuestion(name, op, short string) question {
	return question{
		use: name + " KEY...", short: short + "; of a bitmap metric, a set is DAY or DAY@PLACE",
		example: name + " gz:65 gz:67\n" + name + " --metric attendance 2024-03-04 2024-03-05@berlin --count",
		args:    cobra.MinimumNArgs(1), metric: "followers", kinds: append([]string{"set"}, withMembers...), reach: noDays,
		setup: func(flags *pflag.FlagSet) answer {
			listing := addListing(flags)
			return func(ctx context.Context, a *asked) error {
				sets, err := a.db.Metrics(ctx, "set")
				if err != nil {
					return err
				}
				if slices.Contains(sets, a.Metric) {
					return a.print(ctx, "set algebra", listing(query.Args{"op": op, "keys": a.args}))
				}
				days, places, err := a.operands(ctx)
				if err != nil {
					return err
				}
				return a.print(ctx, "bitmap algebra", listing(query.Args{"op": op, "days": days, "keys": places}))
			}
		},
	}
}

func (a *asked) operands(ctx context.Context) (days, places []string, err error) {
	for _, operand := range a.args {
		text, place, _ := strings.Cut(operand, "@")
		day, err := a.parseDay(text)
		if err == nil {
			err = a.checkKept(day)
		}
		if err != nil {
			return nil, nil, err
		}
		days, places = append(days, day.String()), append(places, place)
	}
	if strings.Join(places, "") != "" {
		err = a.db.CheckMetric(ctx, a.Metric, "bitmap")
	}
	return days, places, err
}

var cursorPattern = regexp.MustCompile(`^(([0-9a-f]{2}){10,})?$`)

var commentsQuestion = question{
	use: "comments ITEM", short: "A page of a list, newest first", example: "comments article:100 -n 5",
	args: cobra.ExactArgs(1), metric: "comments", kinds: []string{"list"}, reach: noDays,
	setup: func(flags *pflag.FlagSet) answer {
		after, limit := flags.String("after", "", "the cursor of the last row of the page before"), addLimit(flags, 20)
		return func(ctx context.Context, a *asked) error {
			if !cursorPattern.MatchString(*after) {
				return fmt.Errorf("--after: %q is not a value of the column cursor", *after)
			}
			return a.print(ctx, "page", query.Args{"key": a.args[0], "after": *after, "limit": limit()})
		}
	},
}
