package expression

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/file"
)

// wholeRecord reaches a name that is no identifier, as in $env["header:plan"].
const wholeRecord = "$env"

// pathJoiner makes one name of a.b["c"], so that it is read as a path is: in any letter case, and nil if any step is absent.
type pathJoiner struct {
	variables []string          // those that let declares
	callees   map[ast.Node]bool // a field may have the name of a function
	queried   map[ast.Node]bool // the names that go into an address for param
}

func (j *pathJoiner) Visit(node *ast.Node) {
	switch n := (*node).(type) {
	case *ast.VariableDeclaratorNode:
		j.variables = append(j.variables, n.Name)
	case *ast.CallNode:
		j.callees[n.Callee] = true
		if name, named := n.Callee.(*ast.IdentifierNode); named && name.Value == paramName && len(n.Arguments) > 0 {
			ast.Find(n.Arguments[0], func(part ast.Node) bool {
				j.queried[part] = true
				return false
			})
		}
	case *ast.MemberNode:
		owner, named := n.Node.(*ast.IdentifierNode)
		name, fixed := n.Property.(*ast.StringNode)
		if named && fixed {
			path := owner.Value + "." + strings.ReplaceAll(name.Value, ".", `\.`)
			*node = placed(&ast.IdentifierNode{Value: strings.TrimPrefix(path, wholeRecord+".")}, owner)
		}
	}
}

type operand struct {
	name  string
	whole bool
}

// nameBinder replaces each name by its place among the environment's values.
type nameBinder struct {
	joiner    *pathJoiner
	language  Language
	functions map[string]expr.Option
	operands  []operand
	patterns  map[string]*regexp.Regexp
	mistake   *file.Error // the first
}

func (b *nameBinder) Visit(node *ast.Node) {
	switch n := (*node).(type) {
	case *ast.IdentifierNode:
		first, _, isPath := strings.Cut(n.Value, ".")
		switch {
		case b.joiner.callees[n]:
			if b.functions[n.Value] == nil {
				b.refuse(n, "there is no function %s", n.Value)
			}
		case n.Value == wholeRecord:
			b.refuse(n, `%s takes a name in quotes, such as %[1]s["header:plan"]`, wholeRecord)
		case !slices.Contains(b.joiner.variables, first):
			*node = b.bind(n)
		case isPath:
			b.refuse(n, "%s is a variable; write the field's whole path instead", first)
		}
	case *ast.MemberNode:
		if !n.Method && b.language == Latest {
			*node = placed(lenient(n), n)
		}
	case *ast.CallNode:
		if name, named := n.Callee.(*ast.IdentifierNode); named && name.Value == replaceRegexName && len(n.Arguments) > 1 {
			b.compilePattern(n.Arguments[1])
		}
	}
}

// compilePattern takes only fixed text, so that a mistake is found before any event is read.
func (b *nameBinder) compilePattern(node ast.Node) {
	text, fixed := node.(*ast.StringNode)
	if !fixed {
		b.refuse(node, "%s takes its pattern in quotes", replaceRegexName)
		return
	}
	pattern, err := regexp.Compile(text.Value)
	if err != nil {
		b.refuse(node, "%v", err)
	}
	b.patterns[text.Value] = pattern
}

func (b *nameBinder) bind(name *ast.IdentifierNode) ast.Node {
	wanted := operand{name.Value, b.joiner.queried[name]}
	if !slices.Contains(b.operands, wanted) {
		b.operands = append(b.operands, wanted)
	}
	place := &ast.IntegerNode{Value: slices.Index(b.operands, wanted)}
	return placed(&ast.MemberNode{Node: &ast.IdentifierNode{Value: "field values"}, Property: place}, name)
}

func (b *nameBinder) refuse(at ast.Node, format string, args ...any) {
	if b.mistake == nil {
		b.mistake = &file.Error{Location: at.Location(), Message: fmt.Sprintf(format, args...)}
	}
}

func placed(node, as ast.Node) ast.Node {
	node.SetLocation(as.Location())
	return node
}
