// Package hll is the kind that estimates unique members, with Redis's HyperLogLog bit for bit.
//
// Register i at rank R is stored as the codes (r-1)<<p | i for r from 1 to R, where p is the precision. So OR over bitmaps is max over
// registers, and a plain view gives PFCOUNT of any union. A flush sends the codes of the members since the last one, and for a busy key
// only those that are new. ClickHouse's own sketches hash and estimate differently, so they could not be merged with Redis's.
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
	Name: "hll", Needs: []string{"member"}, Takes: []string{"precision", "audit_sample", "audit_keys", "audit_ids", "by", "every"},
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
	return func() kind.WindowOf[*Row] { return &sketchWindow{p: uint8(def.Precision), audit: audit} }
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

	precision = kind.Value("precision", func(r *Row) uint8 { return r.Precision })
	state     = kind.Bitmap("state", func(r *Row) []uint32 { return r.Codes })
)

// Sketches has those of whole days.
var Sketches = kind.NewTable(kind.Table{
	Name: "sketches", Figures: kind.Figures{Query: sketchFigures, Columns: []kind.Figure{uniques, auditedPrecision}},
}, precision, state, kind.Value("audited", func(r *Row) bool { return r.Audited }))

var sketchCells = kind.NewTable(kind.Table{Name: "sketch_cells", Keyed: kind.ByCell}, precision, state)

var tokens = kind.NewTable(kind.Table{
	Name: "tokens", Figures: kind.Figures{Query: tokenFigures, Columns: []kind.Figure{bitmap.Members}},
}, kind.Value("token", func(w *bitmap.Word) uint64 { return w.Index }))
