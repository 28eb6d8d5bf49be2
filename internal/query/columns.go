package query

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
)

// Column is a column of an answer.
type Column struct {
	Name string
	Type Type
}

// Type is the sort of a column's values. Any may be null.
type Type string

// The types of columns.
const (
	Text       Type = "text"
	TextList   Type = "list of text"
	NumberList Type = "list of numbers"
	Integer    Type = "integer"
	Number     Type = "number"
	Boolean    Type = "boolean"
	Date       Type = "date" // as 2024-03-07
	Time       Type = "time" // as RFC 3339, in UTC
)

var dayColumn = Column{"day", Date}

func typeOf(column driver.ColumnType) Type {
	scanned := column.ScanType()
	if scanned.Kind() == reflect.Pointer {
		scanned = scanned.Elem()
	}
	switch zero := reflect.Zero(scanned); {
	case scanned == reflect.TypeFor[time.Time]() && strings.Contains(column.DatabaseTypeName(), "DateTime"):
		return Time
	case scanned == reflect.TypeFor[time.Time]():
		return Date
	case scanned == reflect.TypeFor[[]string]():
		return TextList
	case zero.Kind() == reflect.Slice:
		return NumberList
	case zero.CanInt(), zero.CanUint():
		return Integer
	case zero.CanFloat():
		return Number
	case zero.Kind() == reflect.Bool:
		return Boolean
	}
	return Text
}

// checkColumns keeps a question's description true of its answers.
func (q *Question) checkColumns(found []Column) error {
	for _, c := range found {
		if !slices.Contains(q.Columns, c) && !slices.Contains(q.Lists, c) {
			return fmt.Errorf("the question %q does not expect a column %s of type %s", q.Name, c.Name, c.Type)
		}
	}
	return nil
}

// plain turns what the driver scanned into a cell of a table.
func (c Column) plain(scanned any) any {
	v := reflect.ValueOf(scanned)
	for ; v.Kind() == reflect.Pointer; v = v.Elem() {
		if v.IsNil() {
			return nil
		}
	}
	switch c.Type {
	case Time:
		return v.Interface().(time.Time).UTC().Format(time.RFC3339Nano)
	case Date:
		return v.Interface().(time.Time).Format(time.DateOnly)
	}
	return v.Interface()
}
