package kind

import (
	"slices"

	"github.com/headcount/headcount/internal/metric"
)

// Table is a table of state. In a template it prints as its name.
type Table struct {
	Name  string
	Keyed Keyed
	// Figures is what a rollup takes from it. Only a table of whole days has any.
	Figures Figures
	// IDs is for a table that has ids anywhere but in the keys of days.
	IDs IDs

	columns  []string
	newBlock func() Block
	newTotal func() (TotalRow, []Destination) // nil unless it has totals
}

// Keyed says which parts of a Subject a table has. It has those columns, and metric_id, without naming them.
type Keyed int

// The ways of keying a table.
const (
	ByDay         Keyed = iota // site, key, day
	ByCell                     // those, and period, combination
	ByKey                      // site, key
	byCombination              // day, combination
)

// Figures is a table's share of a rollup.
type Figures struct {
	// Query takes a condition, and gives site, day, key, the Columns, and a weight that grows with each change behind them.
	Query SQL
	// Columns starts with the one by which a loss of the table's rows is told.
	Columns []Figure
}

// Figure is a column of the table rollups.
type Figure struct {
	Name, Type string
	// Merge makes one value of a key's rows from Query. Rows of the kind's other tables have the type's default, and so does one
	// that only says that a key was erased, whose weight is 0.
	Merge string
	// Positive says that it is above 0 while there is any state, and Erasable that an erasure may take the last of that.
	Positive, Erasable bool
}

// FiguresOf lists the columns that some tables fill, each once.
func FiguresOf(tables []*Table) (all []Figure) {
	for _, t := range tables {
		for _, figure := range t.Figures.Columns {
			if !slices.Contains(all, figure) {
				all = append(all, figure)
			}
		}
	}
	return all
}

// IDs is how an erasure deals with a table. The file erase.sql of the package erasure has the formulas for these.
type IDs struct {
	// Members lists the members in a table of days, as metric_id, day, site, key and id. Find is for any other table, and gives
	// all that a search does. The dot of both is a search.
	Members, Find SQL
	// Erase has the clauses of an ALTER TABLE. Its dot is a deletion.
	Erase SQL
}

func (t *Table) String() string { return t.Name }

// Daily reports whether its rows are rolled up, and deleted past retention.
func (t *Table) Daily() bool { return t.WholeDays() || t.HasCells() }

// WholeDays reports whether its rows are of days, and not of their cells. Every event of a daily kind is in such a table.
func (t *Table) WholeDays() bool { return t.Keyed == ByDay }

// HasCells reports whether its rows are of cells.
func (t *Table) HasCells() bool { return t.Keyed == ByCell }

// Undated reports whether it is that of a kind with no days.
func (t *Table) Undated() bool { return t.Keyed == ByKey }

// HasTotals reports whether its rows are running totals.
func (t *Table) HasTotals() bool { return t.newTotal != nil }

// Fills reports whether it has a share in a column of the rollups.
func (t *Table) Fills(figure Figure) bool { return slices.Contains(t.Figures.Columns, figure) }

// Columns names those of an insert, in the order of a Block's.
func (t *Table) Columns() []string { return t.columns }

// NewBlock returns an empty one.
func (t *Table) NewBlock() Block { return t.newBlock() }

// Destination is where a column is read into.
type Destination struct {
	Column string
	Field  any
}

// NewTotal returns a row, and the columns that restore it. Its day is not among them.
func (t *Table) NewTotal() (TotalRow, []Destination) { return t.newTotal() }

// TableOf is a table that takes rows of one type.
type TableOf[R Row] struct{ *Table }

// NewTable takes the columns that are the table's own.
func NewTable[R Row](t Table, own ...Column[R]) TableOf[R] {
	if t.WholeDays() && len(t.Figures.Columns) == 0 {
		panic("the table " + t.Name + " is of whole days, and has no Figures") // as the program starts, so in every test
	}
	common := subjectColumns(t.Keyed)
	t.columns = append(namesOf(common), namesOf(own)...)
	t.newBlock = func() Block { return &block[R]{gatherersOf(common), gatherersOf(own)} }
	return TableOf[R]{&t}
}

// TotalsTable is a table of running totals.
type TotalsTable[R TotalRow] TableOf[R]

// NewTotalsTable is NewTable for a table that also has source_id, partition, score, since and as_of.
// Its own columns must be made by Field, as they are read back.
func NewTotalsTable[T any, R interface {
	*T
	TotalRow
}](t Table, own ...Restorable[R]) TotalsTable[R] {
	restored := slices.Concat(totalColumns[R](), own)
	columns := []Column[R]{streamColumn[R]("source_id", func(s metric.Stream) uint64 { return s.Source }), Partition[R]()}
	for _, c := range restored {
		columns = append(columns, c.Column)
	}
	t.newTotal = func() (TotalRow, []Destination) {
		row := R(new(T))
		into := subjectDestinations(t.Keyed, row.About())
		for _, c := range restored {
			into = append(into, Destination{c.name, c.field(row)})
		}
		return row, into
	}
	return TotalsTable[R](NewTable(t, columns...))
}

// Labels has the values of dimensions, for the cells of any kind. Its rows outlive retention.
var Labels = NewTable(Table{Name: "labels", Keyed: byCombination},
	Texts("dimensions", func(l *Label) []string { return l.Dimensions }),
	Texts("texts", func(l *Label) []string { return l.Values }),
	Value("erased_texts", (*Label).erasedValues))
