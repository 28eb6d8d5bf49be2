// Package hll is the kind that estimates unique members, with the hash and the registers of Redis's HyperLogLog.
//
// A sketch is a bitmap of codes, each of which stands for a register at a rank. Sketches merge by OR, and a register's highest code is
// Redis's register. ClickHouse's own sketches hash and estimate differently, so they could not be merged with Redis's.
//
// Under the estimator likelihood, a sketch has the codes that were seen. That is Flajolet and Martin's bit matrix, whose likeliest count
// has a standard error of 0.649/sqrt(m) for m registers, where Redis's has 1.04/sqrt(m). Under the estimator redis, and in an import,
// the codes of all of a register's lower ranks are filled in. Taken for seen ones they would double the estimate, so the two
// sorts have ranges of their own, and stay apart in any union. The codes alone then say how to estimate; see estimate.sql.
//
// A flush sends the codes of the members since the last one, and for a busy key hardly any but those that are new.
//
// The audit counts some keys exactly too, as the kind bitmap does. A sketch still counts an erased member, so the audit keeps a token
// in its place. A token is a set's element like any other, so sweeps and replays can both write it.
package hll

import (
	"embed"

	"github.com/headcount/headcount/internal/kinds/bitmap"
	"github.com/headcount/headcount/internal/kinds/kind"
	"github.com/headcount/headcount/internal/metric"
)

//go:embed *.sql
var files embed.FS

// Kind describes it.
var Kind = &kind.Kind{
	Name: "hll", Needs: []string{"member"},
	Takes: []string{"precision", "estimator", "audit_sample", "audit_keys", "audit_ids", "by", "every"},
	Series: []kind.Series{
		sketch.Into(Sketches),
		bitmap.Integers(audited).Into(bitmap.Words),
		bitmap.Named(audited).Into(bitmap.Packs),
		erasedMembers().Into(tokens),
	},
	Cells: []kind.Series{sketch.Into(sketchCells)},
	Files: files, Seal: []kind.SQL{sealSides, sealCells}, BeforeErasing: storeTokens,
}

var sketch = kind.Structure[*Row]{Cost: kind.Resketch, Open: func(def *metric.Definition) func() kind.WindowOf[*Row] {
	audit := newAudit(def)
	return func() kind.WindowOf[*Row] {
		return &sketchWindow{p: uint8(def.Precision), estimator: def.Estimator, audit: audit}
	}
}}

func audited(def *metric.Definition) func(key []byte) bool { return newAudit(def).covers }

// erasedMembers counts tokens as integers. One is so large that it has a word to itself.
func erasedMembers() kind.Structure[*bitmap.Word] {
	s := bitmap.Integers(audited)
	s.Takes = kind.ErasedMembers
	return s
}

var (
	uniques = kind.Figure{Name: "uniques", Type: "UInt64", Merge: "sum(uniques)", Positive: true}
	// auditedPrecision is 0 unless the estimate can be held against the members.
	auditedPrecision = kind.Figure{Name: "audited_precision", Type: "UInt8", Merge: "max(audited_precision)"}
	byLikelihood     = kind.Figure{Name: "by_likelihood", Type: "Bool", Merge: "max(by_likelihood)"}

	precision = kind.Value("precision", func(r *Row) uint8 { return r.Precision })
	state     = kind.Bitmap("state", func(r *Row) []uint32 { return r.Codes })
)

// Sketches has those of whole days.
var Sketches = kind.NewTable(kind.Table{
	Name: "sketches", Figures: kind.Figures{Query: sketchFigures, Columns: []kind.Figure{uniques, auditedPrecision, byLikelihood}},
}, precision, state, kind.Value("audited", func(r *Row) bool { return r.Audited }))

var sketchCells = kind.NewTable(kind.Table{Name: "sketch_cells", Keyed: kind.ByCell}, precision, state)

var tokens = kind.NewTable(kind.Table{
	Name: "tokens", Figures: kind.Figures{Query: tokenFigures, Columns: []kind.Figure{bitmap.Members}},
}, kind.Value("token", func(w *bitmap.Word) uint64 { return w.Index }))
