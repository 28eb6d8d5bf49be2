// Package bitmap is the kind that counts and lists each day's members exactly. No id is replaced by a hash.
//
// An id that is a plain decimal below 2^64, with no leading zero, is one bit of a word. In memory a key's integers are a Roaring bitmap
// until they are dense, and then a flat one. Any other id goes into a pack: a lower-case UUID as its 16 bytes, and the rest as text.
//
// A flush puts a key's new members into one pack, until the window has seen 2,048 of them. From then on they are sorted into 1,024
// buckets by their CRC-32, which Go and SQL both compute, so that a count can go bucket by bucket. One member may therefore be in both
// sorts of pack, and also in the column name of the table bitmaps, where 0.1.0 put it.
// So every reader goes through members.sql, which groups the three together.
package bitmap

import (
	"embed"

	"github.com/headcount/headcount/internal/kinds/kind"
	"github.com/headcount/headcount/internal/metric"
)

//go:embed *.sql
var files embed.FS

// Kind describes it.
var Kind = &kind.Kind{
	Name: "bitmap", Needs: []string{"member"}, Takes: []string{"by", "every"},
	Series: []kind.Series{Integers(everyKey).Into(Words), Named(everyKey).Into(Packs)},
	Cells:  []kind.Series{Integers(everyKey).Into(wordCells), Named(everyKey).Into(packCells)},
	Files:  files, Seal: []kind.SQL{sealCells},
}

// Choice returns what tells whether a metric keeps a key's members, or nil if it keeps those of every key.
type Choice func(*metric.Definition) func(key []byte) bool

func everyKey(*metric.Definition) func(key []byte) bool { return nil }

// Integers is the structure for the members that are integers.
func Integers(choose Choice) kind.Structure[*Word] {
	open := func(def *metric.Definition) func() kind.WindowOf[*Word] {
		keeps := choose(def)
		return func() kind.WindowOf[*Word] { return &integerWindow{keeps: keeps} }
	}
	return kind.Structure[*Word]{Cost: kind.Resend, Takes: kind.IntegerMembers, Open: open}
}

// Named is the structure for all other members.
func Named(choose Choice) kind.Structure[*Pack] {
	open := func(def *metric.Definition) func() kind.WindowOf[*Pack] {
		keeps := choose(def)
		return func() kind.WindowOf[*Pack] { return &packWindow{keeps: keeps} }
	}
	return kind.Structure[*Pack]{Cost: kind.Resend, Takes: kind.NamedMembers, Open: open}
}

// Members is the column of a rollup that has a key's exact count.
var Members = kind.Figure{Name: "members", Type: "UInt64", Merge: "sum(members)", Positive: true, Erasable: true}

var (
	wordIDs     = kind.IDs{Members: membersInWords, Erase: eraseFromWords}
	wordColumns = []kind.Column[*Word]{
		kind.Value("word", func(w *Word) uint64 { return w.Index }),
		kind.Value("bits", func(w *Word) uint64 { return w.Bits }),
	}
	// Words has the integers of whole days.
	Words = kind.NewTable(kind.Table{
		Name: "bitmaps", IDs: wordIDs, Figures: kind.Figures{Query: wordFigures, Columns: []kind.Figure{Members}},
	}, wordColumns...)
	wordCells = kind.NewTable(kind.Table{Name: "bitmap_cells", Keyed: kind.ByCell, IDs: wordIDs}, wordColumns...)
)

var (
	packIDs     = kind.IDs{Members: membersInPacks, Erase: eraseFromPacks}
	packColumns = []kind.Column[*Pack]{
		kind.Value("bucket", func(p *Pack) uint16 { return p.Bucket }),
		kind.UUIDs("uuids", func(p *Pack) [][16]byte { return p.UUIDs }),
		kind.Texts("names", func(p *Pack) []string { return p.Names }),
	}
	// Packs has the other members of whole days.
	Packs = kind.NewTable(kind.Table{
		Name: "packs", IDs: packIDs, Figures: kind.Figures{Query: packFigures, Columns: []kind.Figure{Members}},
	}, packColumns...)
	packCells = kind.NewTable(kind.Table{Name: "pack_cells", Keyed: kind.ByCell, IDs: packIDs}, packColumns...)
)
