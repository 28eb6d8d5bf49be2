package query

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/headcount/headcount/internal/calendar"
	"github.com/headcount/headcount/internal/registry"
)

// A list of members, or their number.
const (
	selectMembers = "SELECT {{if .count}}count() AS count{{else}}member{{end}}"
	// These two follow a subquery.
	afterResume     = " AS listed {{if and .resume (not .count)}}CROSS JOIN @resume AS previous WHERE member > sent{{end}}"
	inMembersOrder  = afterResume + " {{if not .count}}ORDER BY member LIMIT @limit{{end}}"
	fromTheSets     = " FROM set_members(metric = @metric) WHERE site = @site"
	fromSetsOrLists = ` FROM {{if eq .kind "set"}}set_members{{else}}list_items{{end}}(metric = @metric) WHERE site = @site`
	selectPresent   = "SELECT toBool(count()) AS present"
)

var (
	count         = Param{Name: "count", Default: false, Help: "only say how many"}
	setKey        = argument("key", "the set's key, such as an account").naming(registry.Keys)
	memberColumns = []Column{{"member", Text}, {"count", Integer}}
)

var members = &Question{
	Name: "members", Summary: "A set's members, such as an account's followers",
	Example: "members gz:65\nmembers gz:65 --count",
	Kinds:   []string{"set"}, Metric: "followers",
	Params:  []Param{setKey, count, limit(0)},
	SQL:     selectMembers + ` FROM (SELECT member` + fromTheSets + ` AND key IN @key)` + inMembersOrder,
	Columns: memberColumns, SortedBy: "member",
}

var isMember = &Question{
	Name: "is-member", Summary: "Whether a set has a member",
	Example: "is-member gz:65 1001",
	Kinds:   []string{"set"}, Metric: "followers",
	Params:  []Param{setKey, argument("user", "a user's id, or other member").naming(registry.IDs)},
	SQL:     selectPresent + fromTheSets + ` AND key IN @key AND member IN @user`,
	Columns: []Column{{"present", Boolean}},
	lookup:  lookup{"user", lookUpMember},
}

var online = &Question{
	Name: "online", Summary: "Who is online, how many, or whether one user is",
	Example: "online --count\nonline 1001",
	Kinds:   []string{"set"}, Metric: "online",
	Params: []Param{
		{Name: "user", Default: "", Syntax: OptionalArgument, Help: "only say whether this user is", names: registry.IDs},
		count, limit(0),
	},
	SQL: `
		{{if .given.user}}` + selectPresent + fromTheSets + ` AND key = '' AND member IN @user
		{{else}}` + selectMembers + ` FROM (SELECT member` + fromTheSets + ` AND key = '')` + inMembersOrder + `{{end}}`,
	Columns: slices.Concat(members.Columns, isMember.Columns), SortedBy: "member",
	lookup: lookup{"user", lookUpMember},
}

var (
	intersect = algebra("intersect", "intersection", "Members of all the sets")
	union     = algebra("union", "union", "Members of any of the sets")
	diff      = algebra("diff", "difference", "Members of the first set and of no other")
)

func algebra(name, op, summary string) *Question {
	return &Question{
		Name: name, Summary: summary + "; of a bitmap metric, a set is DAY or DAY@PLACE",
		Example: name + " gz:65 gz:67\n" + name + " --metric attendance 2024-03-04 2024-03-05@berlin --count",
		Kinds:   append([]string{"set"}, withMembers...), Metric: "followers", IDs: ReadableIDs,
		Params: []Param{{Name: "key", Default: []string(nil), Syntax: Arguments, Help: "a set; may be repeated"}, count, limit(0)},
		SQL: selectMembers + ` FROM
			{{if .days}}` + ofDaysAndPlaces(op) + `
			{{else}}` + view("set_algebra", "metric = @metric, site = @site, op = '"+op+"', keys = @key") + inMembersOrder + `{{end}}`,
		Columns: memberColumns, SortedBy: "member",
		prepare: func(ctx context.Context, a *asked) error {
			days, err := splitOperands(a)
			if err != nil {
				return blame("key", err)
			}
			return a.warnOfImports(ctx, days...)
		},
	}
}

// ofDaysAndPlaces ends a query of members. The view sorts in bounded memory, which sorting all of them again would undo.
// A join loses that order, but comes only with the limit of a page.
func ofDaysAndPlaces(op string) string {
	return view("member_algebra", "metric = @metric, site = @site, op = '"+op+"', days = @days, keys = @places") +
		afterResume + " {{if not .count}}{{if .resume}}ORDER BY member{{end}} LIMIT @limit{{end}}"
}

// splitOperands reads each key as a day and a place, unless the metric is a set. It returns each of the days as a span.
func splitOperands(a *asked) (each []calendar.Span, _ error) {
	a.values["days"] = []string(nil)
	if slices.Contains(a.stored.metrics("set"), a.metric()) {
		a.values["key"] = a.spellings.ofEach(registry.Keys, value[[]string](a, "key"))
		return nil, nil
	}
	var days, places []string
	span := calendar.Span{From: calendar.Last}
	for _, operand := range value[[]string](a, "key") {
		text, place, _ := strings.Cut(operand, "@")
		day, err := calendar.ParseRelative(text, a.today)
		if err != nil {
			return nil, err
		}
		if err := a.checkKept(day); err != nil {
			return nil, err
		}
		span = calendar.Span{From: min(span.From, day), To: max(span.To, day)}
		days = append(days, day.String())
		each = append(each, calendar.Span{From: day, To: day})
		places = append(places, a.spellings.of(registry.Keys, place))
	}
	a.values["days"], a.values["places"] = days, places
	if err := a.checkIDs(span); err != nil {
		return nil, err
	}
	return each, a.checkPlaces(places...)
}

var comments = &Question{
	Name: "comments", Summary: "A page of a list, newest first",
	Example: "comments article:100 -n 5",
	Kinds:   []string{"list"}, Metric: "comments",
	Params: []Param{
		argument("item", "the list's key, such as an article").naming(registry.Keys),
		{Name: "after", Default: "", Help: "the cursor of the last row of the page before", check: checkCursor},
		limit(20),
	},
	SQL: `
		SELECT id, ts, author AS user, text, cursor
		FROM ` + view("list_page", "metric = @metric, site = @site, key = @item, after = @after, n = @limit") + `
		ORDER BY cursor DESC`,
	Columns: []Column{{"id", Text}, {"ts", Time}, {"user", Text}, {"text", Text}, {"cursor", Text}},
}

var cursorPattern = regexp.MustCompile(`^(([0-9a-f]{2}){10,})?$`)

func checkCursor(a *asked) error {
	if after := value[string](a, "after"); !cursorPattern.MatchString(after) {
		return fmt.Errorf("--after: %q is not a value of the column cursor", after)
	}
	return nil
}
