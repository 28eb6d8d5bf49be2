package avro

import (
	"strings"

	"github.com/headcount/headcount/internal/format"
)

func (in *input) asUnion(n *node) fit {
	if len(in.children) == 0 {
		return in.bestBranch(n)
	}
	if in.tried == nil {
		in.tried = map[*node]fit{}
	}
	if _, known := in.tried[n]; !known {
		in.tried[n] = in.bestBranch(n)
	}
	return in.tried[n]
}

func (in *input) bestBranch(n *node) fit {
	best := in.mustBe(n)
	// CSV has no null but the empty cell.
	if in.typ == format.String && in.text == "" && n.nullable() {
		best = fit{cost: costEmptyCell}
	}
	for _, branch := range n.branches {
		if in.wraps(branch) {
			f := in.children[0].asBranch(branch)
			f.cost += costRespelled
			best = better(best, f)
		}
	}
	for _, branch := range n.branches {
		best = better(best, in.asBranch(branch))
		if best.misfit == nil && best.cost == 0 {
			break
		}
	}
	return best
}

// asBranch names the branch, so that the library does not choose another.
func (in *input) asBranch(branch *node) fit {
	f := in.as(branch)
	if f.misfit == nil && branch.kind != kindNull {
		f.value = map[string]any{branch.name: f.value}
	}
	return f
}

// wraps reports whether in has the form that Avro's JSON gives to a branch. A named type may lack its namespace.
func (in *input) wraps(branch *node) bool {
	if in.typ != format.Object || len(in.children) != 1 {
		return false
	}
	key := in.children[0].key
	return key == branch.name || strings.HasSuffix(branch.name, "."+key)
}

// better returns the cheaper fit, or the earlier of equals. Of two misfits, the deeper one is likelier to be in the branch that was meant.
func better(a, b fit) fit {
	switch {
	case a.misfit == nil && b.misfit == nil && b.cost < a.cost:
		return b
	case a.misfit != nil && (b.misfit == nil || b.misfit.at.depth > a.misfit.at.depth):
		return b
	}
	return a
}
