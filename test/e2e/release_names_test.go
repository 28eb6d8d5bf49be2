package e2e

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/viper"
)

// changedNames maps the start of some lines of a fixture's names.txt to the line that has taken their place on purpose.
// Each has an upgrade step in CHANGELOG.md.
var changedNames = map[string]string{
	// The sweeps that follow an erasure are part of the rollup job, so it must run unasked.
	"setting rollup.schedule =": "setting rollup.schedule = @hourly",
	// The API gives the same figures.
	"route /panels/": "route /api/v1/openapi.json 200",
}

func asOfToday(name string) string {
	for start, successor := range changedNames {
		if strings.HasPrefix(name, start) {
			return successor
		}
	}
	return name
}

func TestReleasedNamesStay(t *testing.T) {
	t.Parallel()
	eachRelease(t, func(t *testing.T, f fixture) {
		s := f.site()
		s.run("migrate")
		today := s.names()
		for _, name := range f.readLines("names.txt") {
			if !slices.Contains(today, asOfToday(name)) {
				t.Errorf("the release had this, and today's program does not: %s", name)
			}
		}
	})
}

// names lists all that a program outside Go can be written against. The site holds the scenario.
func (s *site) names() []string {
	all := slices.Concat(s.commandNames("headcount"), s.settingNames(), s.viewNames(), s.routeNames())
	slices.Sort(all)
	return slices.Compact(all)
}

var (
	helpCommands = regexp.MustCompile(`(?s)\nAvailable Commands:\n(.*?)\n\n`)
	helpFlags    = regexp.MustCompile(`(?s)\nFlags:\n(.*?)(\n\n|$)`)
	helpCommand  = regexp.MustCompile(`(?m)^  (\S+)`)
	helpFlag     = regexp.MustCompile(`(?m)^ +((?:-\w, )?--\S+)`)
)

func (s *site) commandNames(command string) []string {
	help := s.run(append(strings.Fields(command)[1:], "--help")...)
	names := []string{"command " + command}
	for _, flag := range helpFlag.FindAllStringSubmatch(helpFlags.FindStringSubmatch(help)[1], -1) {
		for spelling := range strings.SplitSeq(flag[1], ", ") {
			names = append(names, "flag "+command+" "+spelling)
		}
	}
	if section := helpCommands.FindStringSubmatch(help); section != nil {
		for _, child := range helpCommand.FindAllStringSubmatch(section[1], -1) {
			names = append(names, s.commandNames(command+" "+child[1])...)
		}
	}
	return names
}

// settingNames gives each key with its default, and shows that each is a flag too.
func (s *site) settingNames() (names []string) {
	bare := &site{t: s.t}
	defaults := viper.New()
	defaults.SetConfigType("yaml")
	noError(s.t, defaults.ReadConfig(strings.NewReader(bare.run("config"))))
	flags := []string{"version"}
	for _, key := range defaults.AllKeys() {
		names = append(names, strings.TrimSpace(fmt.Sprintf("setting %s = %v", key, defaults.Get(key))))
		flags = append(flags, "--"+key+"=x")
	}
	bare.run(flags...)
	return names
}

func (s *site) viewNames() (names []string) {
	asked := map[string]bool{}
	for _, call := range scenarioViews() {
		view, _, _ := strings.Cut(call, "(")
		if asked[view] {
			continue
		}
		asked[view] = true
		for i, column := range s.columns(call) {
			names = append(names, fmt.Sprintf("view %s %d %s %s", view, i+1, column[0], column[1]))
		}
	}
	for _, view := range s.inquire("SELECT name FROM system.tables WHERE database = currentDatabase() AND engine = 'View'") {
		if !asked[view] && !strings.HasSuffix(view, "_index") { // those serve other views alone
			s.t.Errorf("scenarioViews lacks %s, so the next release would not pin it", view)
		}
	}
	return names
}

var (
	seriesType  = regexp.MustCompile(`(?m)^# TYPE (headcount_\w+ \w+)`)
	seriesValue = regexp.MustCompile(`(?m)^(headcount_\w+)\{(.*)\}`)
	labelValue  = regexp.MustCompile(`="[^"]*"`)
)

func (s *site) routeNames() (names []string) {
	url, worker := s.serve(), s.start("run", "--flush.interval=500ms")
	defer worker.stop() // it keeps the server busy
	var scrape string
	// Each of these is read beside the others, and a scrape does not wait for a slow one.
	for series := range strings.FieldsSeq("hll_alarms{ problems{ rollup_timestamp_seconds expiring_records{ lag_records{") {
		scrape = awaitPage(s.t, url+"/metrics", "headcount_"+series)
	}
	for _, series := range seriesType.FindAllStringSubmatch(scrape, -1) {
		names = append(names, "series "+series[1])
	}
	for _, series := range seriesValue.FindAllStringSubmatch(scrape, -1) {
		for label := range strings.SplitSeq(labelValue.ReplaceAllString(series[2], ""), ",") {
			names = append(names, "label "+series[1]+" "+label)
		}
	}
	for route := range strings.FieldsSeq("/ /healthz /readyz /metrics /api/v1/openapi.json") {
		status, _ := get(url + route)
		names = append(names, fmt.Sprintf("route %s %d", route, status))
	}
	return names
}
