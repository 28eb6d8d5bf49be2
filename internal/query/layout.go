package query

import (
	"encoding/json"
	"reflect"
	"strconv"

	"github.com/headcount/headcount/internal/format/decimal"
)

// layout passes rows on as users see them: with a column for each item of a question's Lists, and with its Sums as decimals.
type layout struct {
	out     rowSink
	asked   *asked
	columns []string // as the SQL gives them
	scale   int
}

func (a *asked) laidOut(out rowSink) rowSink {
	if a.newest().Scale == 0 && len(a.spread) == 0 {
		return out
	}
	return &layout{out: out, asked: a, scale: a.newest().Scale}
}

func (l *layout) Start(columns []string) {
	l.columns = columns
	var shown []string
	for _, name := range columns {
		if items, isList := l.asked.spread[name]; isList {
			shown = append(shown, items...)
		} else {
			shown = append(shown, name)
		}
	}
	l.out.Start(shown)
}

func (l *layout) Add(row []any) error {
	var shown []any
	for i, cell := range row {
		_, isList := l.asked.spread[l.columns[i]]
		switch {
		case isList:
			for _, item := range reflect.ValueOf(cell).Seq2() {
				shown = append(shown, steady(Column{}.plain(item.Interface())))
			}
		case l.scale > 0 && l.columns[i] == l.asked.question.Sums:
			shown = append(shown, json.Number(decimal.Format(cell.(int64), l.scale)))
		default:
			shown = append(shown, steady(cell))
		}
	}
	return l.out.Add(shown)
}

// steady drops a float's last digits, which depend on the order in which ClickHouse added.
func steady(cell any) any {
	if x, isFloat := cell.(float64); isFloat {
		cell, _ = strconv.ParseFloat(strconv.FormatFloat(x, 'g', 12, 64), 64)
	}
	return cell
}
