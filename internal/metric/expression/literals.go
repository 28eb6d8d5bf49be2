package expression

import (
	"slices"

	"github.com/expr-lang/expr/ast"
	"golang.org/x/text/unicode/norm"

	"github.com/headcount/headcount/internal/spelling"
)

// composer spells an expression's own text as that of its fields will be.
type composer struct{}

func (composer) Visit(node *ast.Node) {
	if text, isText := (*node).(*ast.StringNode); isText {
		text.Value = norm.NFC.String(text.Value)
	}
}

// comparedTidier does so for a condition, whose fields are tidy. Text that is only a part of a value keeps its spaces.
type comparedTidier struct{}

func (comparedTidier) Visit(node *ast.Node) {
	comparison, isBinary := (*node).(*ast.BinaryNode)
	if !isBinary || !slices.Contains([]string{"==", "!=", "in"}, comparison.Operator) {
		return
	}
	if ast.Find(comparison, isUpper) != nil { // its result is not tidy, if it is a UUID
		return
	}
	sides := []ast.Node{comparison.Left, comparison.Right}
	if list, isList := comparison.Right.(*ast.ArrayNode); isList {
		sides = append(sides, list.Nodes...)
	}
	for _, side := range sides {
		if text, isText := side.(*ast.StringNode); isText {
			text.Value = spelling.Tidy(text.Value)
		}
	}
}

func isUpper(node ast.Node) bool {
	call, isBuiltin := node.(*ast.BuiltinNode)
	return isBuiltin && call.Name == "upper"
}
