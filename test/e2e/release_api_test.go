package e2e

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"strings"
	"testing"

	"golang.org/x/exp/apidiff"
	"golang.org/x/tools/go/packages"
)

const module = "github.com/headcount/headcount"

func TestReleasedGoNamesStay(t *testing.T) {
	t.Parallel()
	today := &apidiff.Module{Path: module, Packages: publicPackages(t, "../..")}
	eachRelease(t, func(t *testing.T, f fixture) {
		if !f.has("api") {
			t.Skip("this release did not promise its Go names")
		}
		api := &releasedAPI{fixture: f, today: today.Packages, checked: map[string]*types.Package{}}
		released := &apidiff.Module{Path: module}
		for _, name := range f.list("api", ".txt") {
			p, err := api.Import(module + "/" + name)
			noError(t, err)
			released.Packages = append(released.Packages, p)
		}
		for _, change := range apidiff.ModuleChanges(released, today).Changes {
			if !change.Compatible {
				t.Error(change.Message)
			}
		}
	})
}

// publicPackages loads those that another module can import.
func publicPackages(t *testing.T, checkout string) (public []*types.Package) {
	load := func(mode packages.LoadMode, patterns ...string) []*packages.Package {
		loaded, err := packages.Load(&packages.Config{Mode: packages.NeedName | mode, Dir: checkout}, patterns...)
		if err != nil || packages.PrintErrors(loaded) > 0 {
			t.Fatal("load the packages:", err)
		}
		return loaded
	}
	var paths []string
	for _, p := range load(0, "./...") {
		if p.Name != "main" && !strings.Contains(p.PkgPath, "/internal/") {
			paths = append(paths, p.PkgPath)
		}
	}
	for _, p := range load(packages.NeedTypes|packages.NeedSyntax, paths...) {
		public = append(public, p.Types)
	}
	return public
}

// releasedAPI imports a release's packages from its fixture, and any other as today's packages do.
type releasedAPI struct {
	fixture
	today   []*types.Package
	checked map[string]*types.Package
}

func (r *releasedAPI) Import(path string) (*types.Package, error) {
	name, ours := strings.CutPrefix(path, module+"/")
	if !ours {
		return r.dependency(path)
	}
	if p, done := r.checked[path]; done {
		return p, nil
	}
	positions := token.NewFileSet()
	file, err := parser.ParseFile(positions, name, r.read("api/"+name+".txt"), 0)
	if err != nil {
		return nil, err
	}
	checker := types.Config{Importer: r, IgnoreFuncBodies: true}
	r.checked[path], err = checker.Check(path, positions, []*ast.File{file}, nil)
	return r.checked[path], err
}

func (r *releasedAPI) dependency(path string) (*types.Package, error) {
	for _, p := range r.today {
		for _, imported := range p.Imports() {
			if imported.Path() == path {
				return imported, nil
			}
		}
	}
	return nil, fmt.Errorf("the released names use %s, and today's do not", path)
}
