package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/test/testrig"
)

var fenced = regexp.MustCompile("(?s)```(\\w+)\n(.*?)```")

// TestDocs runs each SQL block, loads each YAML block, and runs each line of shell that starts with headcount.
func TestDocs(t *testing.T) {
	t.Parallel()
	s := newSite(t, 2)
	r := s.redis()
	r.do("PFADD page1:20230921 1")
	r.do("ZADD likes:20230921 1 a")
	r.do("SETBIT uid:dateSign:1001:202309 21 1")
	s.configure(fenced.FindStringSubmatch(read(t, "docs/breakdowns.md"))[2] +
		"  liked: {kind: set, types: [like], remove_types: [unlike], key: item, member: user}\n")
	const visit = `"ts":"2024-03-07T10:00:00Z","user":1001,"page":"/","country":"DE","device":"mobile","plan":"paid"`
	s.send(`{"type":"page_view",`+visit+`}`, `{"type":"timing","ms":412.7,`+visit+`}`,
		`{"type":"purchase","product":"pro","price":12.50,`+visit+`}`)
	s.run("send", sampleFile)
	s.drain()
	s.run("rollup")
	pages, _ := filepath.Glob("../../docs/*.md")
	for _, page := range append(pages, "../../README.md") {
		for _, block := range fenced.FindAllStringSubmatch(read(t, strings.TrimPrefix(page, "../../")), -1) {
			switch block[1] {
			case "yaml":
				settings := strings.ReplaceAll(block[2], " examples/", " ../../examples/")
				if _, err := config.Load(s.file("block.yaml", settings), nil); err != nil {
					t.Errorf("%s: %v", page, err)
				}
			case "sql":
				if strings.HasPrefix(block[2], "CREATE") {
					testrig.Exec(t, s.dsn, block[2])
				} else if len(testrig.Query(t, s.dsn, block[2])) == 0 {
					t.Errorf("%s: no rows: %s", page, block[2])
				}
			case "sh":
				s.runLines(block[2])
			}
		}
	}
}

func (s *site) runLines(script string) {
	for line := range strings.Lines(script) {
		if !strings.HasPrefix(line, "headcount ") || strings.HasPrefix(line, "headcount dev") { // that one has its own test
			continue
		}
		cmd := exec.CommandContext(s.t.Context(), "sh", "-c", line)
		cmd.Dir, cmd.Env = "../..", s.command().Env
		cmd.Env = append(cmd.Env, "PATH="+filepath.Dir(testrig.Binary(s.t))+":"+os.Getenv("PATH"))
		if out, err := cmd.CombinedOutput(); err != nil {
			s.t.Errorf("%s: %v\n%s", line, err, out)
		}
	}
}

// follow runs each command of a page's console blocks, holds its output against the page, and returns how many there were.
// A YAML block is the settings, in headcount.yaml. A command with a here-document has no output.
func follow(t *testing.T, dir, page string, env []string) (commands int) {
	settings := filepath.Join(dir, "headcount.yaml")
	env = slices.Concat(os.Environ(), env, []string{"PATH=" + filepath.Dir(testrig.Binary(t)) + ":" + os.Getenv("PATH")})
	for _, block := range fenced.FindAllStringSubmatch(page, -1) {
		if block[1] == "yaml" {
			if err := os.WriteFile(settings, fmt.Appendf(nil, "%shttp: {addr: \"off\"}\n", block[2]), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		if block[1] != "console" {
			continue
		}
		for _, step := range strings.Split("\n"+block[2], "\n$ ")[1:] {
			line, want, _ := strings.Cut(step, "\n")
			if strings.Contains(line, "<<") {
				line, want = step, ""
			}
			cmd := exec.CommandContext(t.Context(), "sh", "-c", line)
			cmd.Dir, cmd.Env = dir, env
			got, err := cmd.CombinedOutput()
			if err != nil || withoutLogTimes(string(got)) != withoutLogTimes(want) {
				t.Errorf("%s: %v\n%s\nThe page says:\n%s", line, err, got, want)
			}
			commands++
		}
	}
	return commands
}

func TestEverySettingIsDocumented(t *testing.T) {
	t.Parallel()
	reference := read(t, "docs/settings.md")
	likeKafka := strings.NewReplacer("clickhouse.tls.", "kafka.tls.", "schema_registry.tls.", "kafka.tls.", "oauth.tls.", "tls.")
	for key := range config.Defaults() {
		if section, _, _ := strings.Cut(key, "."); section != "fields" && section != "types" && section != "metrics" {
			contains(t, reference, "`"+likeKafka.Replace(key)+"`")
		}
	}
}
