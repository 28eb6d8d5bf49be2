package expression

import (
	"fmt"
	"slices"
	"strings"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/file"
)

// wholeRecord reaches a name that is no identifier, as in $env["header:plan"].
const wholeRecord = "$env"

// pathJoiner makes one name of a.b["c"], so that it is read as a path is: in any letter case, and nil if any step is absent.
type pathJoiner struct {
	variables []string // those that let declares
}

func (j *pathJoiner) Visit(node *ast.Node) {
	switch n := (*node).(type) {
	case *ast.VariableDeclaratorNode:
		j.variables = append(j.variables, n.Name)
	case *ast.MemberNode:
		owner, named := n.Node.(*ast.IdentifierNode)
		step, fixed := n.Property.(*ast.StringNode)
		if named && fixed {
			path := owner.Value + "." + strings.ReplaceAll(step.Value, ".", `\.`)
			*node = placed(&ast.IdentifierNode{Value: strings.TrimPrefix(path, wholeRecord+".")}, owner)
		}
	}
}

// nameBinder replaces each name by its place among the environment's values.
type nameBinder struct {
	joiner  *pathJoiner
	names   []string
	bound   map[ast.Node]string
	mistake *file.Error // the first
}

func (b *nameBinder) Visit(node *ast.Node) {
	switch n := (*node).(type) {
	case *ast.IdentifierNode:
		first, _, isPath := strings.Cut(n.Value, ".")
		switch {
		case n.Value == wholeRecord:
			b.refuse(n, `%s takes a name in quotes, such as %[1]s["header:plan"]`, wholeRecord)
		case !slices.Contains(b.joiner.variables, first):
			*node = b.bind(n)
		case isPath:
			b.refuse(n, "%s is a variable; write the field's whole path instead", first)
		}
	case *ast.CallNode:
		if name, isField := b.bound[n.Callee]; isField {
			b.refuse(n.Callee, "there is no function %s", name)
		}
	}
}

func (b *nameBinder) bind(name *ast.IdentifierNode) ast.Node {
	if !slices.Contains(b.names, name.Value) {
		b.names = append(b.names, name.Value)
	}
	place := &ast.IntegerNode{Value: slices.Index(b.names, name.Value)}
	value := placed(&ast.MemberNode{Node: &ast.IdentifierNode{Value: "field values"}, Property: place}, name)
	if b.bound == nil {
		b.bound = map[ast.Node]string{}
	}
	b.bound[value] = name.Value
	return value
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
