package expression

import (
	"maps"
	"slices"

	"github.com/expr-lang/expr/ast"

	"github.com/headcount/headcount/internal/spelling"
)

// lenient lets a step or an index give nil for nil.
func lenient(n *ast.MemberNode) ast.Node {
	if _, named := n.Property.(*ast.StringNode); named {
		return &ast.CallNode{Callee: &ast.IdentifierNode{Value: stepName}, Arguments: []ast.Node{n.Node, n.Property}}
	}
	n.Optional = true
	return &ast.ChainNode{Node: n}
}

// stepName is that of a function which no expression can spell.
const stepName = "step into"

// step reads a name in a value that is no field, such as an item of an array, much as a path would. It gives nil if there is none.
// Underscores do not matter either, as Protobuf's fields have two spellings.
func step(args ...any) (any, error) {
	object, _ := args[0].(map[string]any)
	name := args[1].(string)
	if value, has := object[name]; has {
		return value, nil
	}
	fold := func(name string) string { return string(spelling.Fold(nil, []byte(name))) }
	for _, other := range slices.Sorted(maps.Keys(object)) {
		if fold(other) == fold(name) {
			return object[other], nil
		}
	}
	return nil, nil
}
