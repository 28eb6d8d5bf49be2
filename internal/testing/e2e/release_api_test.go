package e2e

import (
	"bytes"
	"fmt"
	"go/ast"
	"go/format"
	"go/parser"
	"go/token"
	"go/types"
	"maps"
	"slices"
	"strings"
	"testing"

	"golang.org/x/exp/apidiff"
	"golang.org/x/tools/go/packages"
)

const module = "github.com/headcount/headcount"

func TestReleasedGoNamesStay(t *testing.T) {
	t.Parallel()
	today := &apidiff.Module{Path: module, Packages: publicPackages(t, "../../..")}
	eachRelease(t, func(t *testing.T, f fixture) {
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

// declarations writes a package's exported names as Go. Compiled export data would stop loading two Go releases later.
func declarations(p *types.Package) []byte {
	imports := map[string]bool{}
	qualify := func(other *types.Package) string {
		if other.Path() == p.Path() {
			return ""
		}
		imports[other.Path()] = true
		return other.Name()
	}
	var body bytes.Buffer
	function := func(receiver string, f *types.Func) {
		fmt.Fprintf(&body, "func %s %s%s\n", receiver, f.Name(), strings.TrimPrefix(types.TypeString(f.Type(), qualify), "func"))
	}
	for _, name := range p.Scope().Names() {
		if !token.IsExported(name) {
			continue
		}
		switch object := p.Scope().Lookup(name).(type) {
		case *types.Const:
			kind := types.TypeString(object.Type(), qualify)
			if strings.HasPrefix(kind, "untyped") {
				kind = ""
			}
			fmt.Fprintf(&body, "const %s %s = %s\n", name, kind, object.Val().ExactString())
		case *types.Var:
			fmt.Fprintf(&body, "var %s %s\n", name, types.TypeString(object.Type(), qualify))
		case *types.Func:
			function("", object)
		case *types.TypeName:
			fmt.Fprintf(&body, "type %s %s\n", name, visibleType(object.Type().Underlying(), qualify))
			for method := range types.Unalias(object.Type()).(*types.Named).Methods() {
				if method.Exported() {
					function("("+types.TypeString(method.Signature().Recv().Type(), qualify)+")", method)
				}
			}
		}
	}
	source := []byte("package " + p.Name() + "\n")
	for _, path := range slices.Sorted(maps.Keys(imports)) {
		source = fmt.Appendf(source, "import %q\n", path)
	}
	source, err := format.Source(append(source, body.Bytes()...))
	if err != nil {
		panic(err)
	}
	return source
}

// visibleType leaves out a struct's unexported fields, but keeps whether it can be compared.
func visibleType(t types.Type, qualify types.Qualifier) string {
	fields, ok := t.(*types.Struct)
	if !ok {
		return types.TypeString(t, qualify)
	}
	text := "struct {\n"
	for field := range fields.Fields() {
		switch {
		case !field.Exported():
		case field.Embedded():
			text += types.TypeString(field.Type(), qualify) + "\n"
		default:
			text += field.Name() + " " + types.TypeString(field.Type(), qualify) + "\n"
		}
	}
	if !types.Comparable(t) {
		text += "_ [0]func()\n"
	}
	return text + "}"
}
