package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"syscall"
	"testing"

	"github.com/headcount/headcount/test/testrig"
)

const exampleEnding = ".go.txt"

// writeExamples keeps a copy of the public packages' examples.
func (f fixture) writeExamples() {
	for name, folder := range map[string]string{"headcount": ".", "aggregators": "aggregators", "ingest": "ingest", "sinks": "sinks"} {
		f.write("examples/"+name+exampleEnding, []byte(read(f.t, folder+"/example_test.go")))
	}
}

var (
	packageClause = regexp.MustCompile(`(?m)^package \w+`)
	exampleName   = regexp.MustCompile(`(?m)^func (Example\w*)\(`)
)

// examplesMain runs the one example that is named, or else all those that state their output.
const examplesMain = `package examples

import (
	"flag"
	"testing"
)

func TestMain(m *testing.M) {
	flag.Parse()
	if flag.NArg() == 0 {
		m.Run()
		return
	}
	map[string]func(){%s}[flag.Arg(0)]()
}
`

// buildExamples compiles a release's against today's module. They lie outside it, as a user's code does, and share one package
// so that they are linked only once.
func (f fixture) buildExamples() (program string, names []string) {
	dir, entries := f.t.TempDir(), ""
	program = filepath.Join(dir, "examples")
	args := []string{"test", "-c", "-vet=off", "-pgo=off", "-ldflags=-w", "-o", program}
	add := func(name, text string) {
		path := filepath.Join(dir, name+"_test.go")
		noError(f.t, os.WriteFile(path, []byte(text), 0o600))
		args = append(args, path)
	}
	for _, file := range f.list("examples", exampleEnding) {
		text := string(f.read("examples/" + file + exampleEnding))
		add(file, packageClause.ReplaceAllString(text, "package examples"))
		for _, found := range exampleName.FindAllStringSubmatch(text, -1) {
			names, entries = append(names, found[1]), entries+fmt.Sprintf("%q: %[1]s, ", found[1])
		}
	}
	add("main", fmt.Sprintf(examplesMain, entries))
	if out, err := exec.Command("go", args...).CombinedOutput(); err != nil {
		f.t.Fatalf("the release's examples do not compile: %v\n%s", err, out)
	}
	return program, names
}

// examplesWithServers checks those that cannot state their output. The site's topic holds two likes.
var examplesWithServers = map[string]func(s *site, example *testrig.Process){
	"ExampleCursor": func(s *site, example *testrig.Process) {
		examplePrints(s.t, example, "0: "+exampleLike+"\n1: "+exampleLike+"\n")
	},
	"ExampleStore": func(s *site, example *testrig.Process) { examplePrints(s.t, example, "article:1 3\n") },
	"ExampleRun": func(s *site, example *testrig.Process) {
		address := regexp.MustCompile(`(?m)^http://\S+/$`)
		soon(s.t, "the example's address", func() bool { return address.MatchString(example.Output()) })
		awaitPage(s.t, address.FindString(example.Output())+"metrics", "headcount_records_read_total 2\n")
		example.Signal(syscall.SIGTERM)
		noError(s.t, example.Wait())
		s.want(totalLikes, "2")
	},
}

var exampleLike = likeOf("2024-03-07", "a", 1)

func examplePrints(t *testing.T, example *testrig.Process, want string) {
	t.Helper()
	if err := example.Wait(); err != nil || example.Output() != want {
		t.Errorf("%v; the example printed:\n%s\nwant:\n%s", err, example.Output(), want)
	}
}

func TestReleasedExamplesStillRun(t *testing.T) {
	t.Parallel()
	eachRelease(t, func(t *testing.T, f fixture) {
		if !f.has("examples") {
			t.Skip("this release had none")
		}
		program, names := f.buildExamples()
		s := newSite(t, 1)
		s.set("flush.interval", "100ms")
		s.send(exampleLike, exampleLike)
		start := func(arg string) *testrig.Process {
			p, err := testrig.Start(s.env, program, arg)
			noError(t, err)
			t.Cleanup(p.Kill)
			return p
		}
		stated := start("-test.v")
		if err := stated.Wait(); err != nil {
			t.Errorf("%v\n%s", err, stated.Output())
		}
		for _, name := range names {
			if check := examplesWithServers[name]; check != nil {
				check(s, start(name))
			} else {
				contains(t, stated.Output(), "--- PASS: "+name+" ")
			}
		}
	})
}
