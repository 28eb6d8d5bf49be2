package kind

import (
	"time"

	"github.com/headcount/headcount/internal/calendar"
	"github.com/headcount/headcount/internal/metric"
)

// Column fills one of a table's columns from its rows.
type Column[R any] struct {
	name   string
	gather func() gatherer[R]
}

// Value is a column of numbers, times or booleans.
func Value[R, T any](name string, of func(R) T) Column[R] {
	return Column[R]{name, func() gatherer[R] { return &values[R, T]{of: of} }}
}

// Text is a column of strings.
func Text[R any](name string, of func(R) string) Column[R] {
	return Column[R]{name, func() gatherer[R] { return &texts[R]{of: of} }}
}

// Texts is a column of arrays of strings.
func Texts[R any](name string, of func(R) []string) Column[R] {
	return Column[R]{name, func() gatherer[R] { return &textArrays[R]{of: of} }}
}

// UUIDs is a column of arrays of those.
func UUIDs[R any](name string, of func(R) [][16]byte) Column[R] {
	return Column[R]{name, func() gatherer[R] { return &uuidArrays[R]{of: of} }}
}

// Bitmap is a column of the states of groupBitmap.
func Bitmap[R any](name string, of func(R) []uint32) Column[R] {
	return Column[R]{name, func() gatherer[R] { return &bitmaps[R]{of: of} }}
}

const partitionColumn = "partition"

// Partition is the column that says where a row's events came from.
func Partition[R any]() Column[R] {
	return streamColumn[R](partitionColumn, func(s metric.Stream) int32 { return s.Partition })
}

func streamColumn[R, T any](name string, of func(metric.Stream) T) Column[R] {
	return Column[R]{name, func() gatherer[R] { return &streamValues[R, T]{of: of} }}
}

// Restorable is a column that can be read back too.
type Restorable[R any] struct {
	Column[R]
	field func(R) any
}

// Field is Value for a running total's column.
func Field[R, T any](name string, at func(R) *T) Restorable[R] {
	return Restorable[R]{Value(name, func(row R) T { return *at(row) }), func(row R) any { return at(row) }}
}

func totalColumns[R TotalRow]() []Restorable[R] {
	return []Restorable[R]{
		Field("score", func(row R) *int64 { return &row.Running().Score }),
		Field("since", func(row R) *int64 { return &row.Running().Since }),
		Field("as_of", func(row R) *int64 { return &row.Running().Position }),
	}
}

func subjectColumns(keyed Keyed) []Column[*Subject] {
	revision := streamColumn[*Subject]("metric_id", func(s metric.Stream) uint64 { return s.Metric })
	site := Text("site", func(s *Subject) string { return s.Site })
	key := Text("key", func(s *Subject) string { return s.Key })
	day := Value("day", func(s *Subject) time.Time { return calendar.Day(s.Day).Time() })
	period := Value("period", func(s *Subject) int32 { return s.Cell.Period })
	combination := Value("combination", func(s *Subject) uint64 { return s.Cell.Combination })
	return map[Keyed][]Column[*Subject]{
		ByDay:         {revision, site, key, day},
		ByCell:        {revision, site, key, day, period, combination},
		ByKey:         {revision, site, key},
		byCombination: {revision, day, combination},
	}[keyed]
}

func subjectDestinations(keyed Keyed, s *Subject) []Destination {
	into := []Destination{{"site", &s.Site}, {"key", &s.Key}}
	if keyed == ByCell {
		into = append(into, Destination{"period", &s.Cell.Period}, Destination{"combination", &s.Cell.Combination})
	}
	return into
}

func namesOf[R any](columns []Column[R]) (names []string) {
	for _, c := range columns {
		names = append(names, c.name)
	}
	return names
}

func gatherersOf[R any](columns []Column[R]) (all []gatherer[R]) {
	for _, c := range columns {
		all = append(all, c.gather())
	}
	return all
}
