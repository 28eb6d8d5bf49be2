package query

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/ext"
	"github.com/ClickHouse/clickhouse-go/v2/lib/column"

	"github.com/headcount/headcount/sinks"
)

// plainTexts names the only texts that a statement may hold.
var plainTexts = []string{"metric", "site", "kind", "from", "to", "since", "days", "latest", "groups", "outline", "unchanged"}

// sentList is a value that goes along with a statement, as a table with the one column sent.
type sentList struct {
	of    column.Type
	items any // a slice
}

// sent returns a value as a table, unless a statement may hold it.
func (values Values) sent(name string) (_ sentList, isSent bool) {
	if slices.Contains(plainTexts, name) {
		return sentList{}, false
	}
	switch v := values[name].(type) {
	case sentList:
		return v, true
	case string:
		return sentList{"String", []string{v}}, true
	case []string:
		return sentList{"String", v}, true
	}
	return sentList{}, false
}

// blank reports whether a list tells nothing of anyone.
func (l sentList) blank() bool {
	texts, areTexts := l.items.([]string)
	return areTexts && strings.Join(texts, "") == ""
}

func (l sentList) table(name string) (*ext.Table, error) {
	t, err := ext.NewTable(name, ext.Column("sent", l.of))
	if err != nil {
		return nil, err
	}
	for _, item := range reflect.ValueOf(l.items).Seq2() {
		if err := t.Append(item.Interface()); err != nil {
			return nil, err
		}
	}
	return t, nil
}

var placeholder = regexp.MustCompile(`@\w+`)

// bind gives each @name in some SQL its value. One that is sent becomes a table's name, which suits IN and a join.
// The SQL must run in the context that it returns, which carries those tables.
func (values Values) bind(ctx context.Context, sql string) (_ context.Context, bound string, args []any, _ error) {
	var tables []*ext.Table
	tableNames := map[string]string{}
	for _, found := range slices.Compact(slices.Sorted(slices.Values(placeholder.FindAllString(sql, -1)))) {
		name := found[1:]
		if list, isSent := values.sent(name); isSent {
			t, err := list.table("sent_" + name)
			if err != nil {
				return nil, "", nil, err
			}
			tables, tableNames[found] = append(tables, t), t.Name()
		} else if v, known := values[name]; known {
			args = append(args, clickhouse.Named(name, v))
		}
	}
	bound = placeholder.ReplaceAllStringFunc(sql, func(found string) string { return cmp.Or(tableNames[found], found) })
	return hiddenDeadline{clickhouse.Context(ctx, clickhouse.WithExternalTable(tables...))}, bound, args, nil
}

// view is a question's SQL for calling a view with a value that may have to be sent. Each argument is NAME = @VALUE or NAME = 'WORD'.
func view(name, arguments string) string { return fmt.Sprintf("{{view %q %q}}", name, arguments) }

// call returns what a query can select from: the view itself if no argument tells of anyone, and else the view's query.
// Only that can search for untidy names, too.
func (db *DB) call(ctx context.Context, name, arguments string, values Values, search untidy) (string, error) {
	var plain []string
	byParameter, sends := map[string]string{}, search != ""
	for argument := range strings.SplitSeq(arguments, ", ") {
		parameter, given, _ := strings.Cut(argument, " = ")
		byParameter[parameter] = given
		if list, isSent := values.sent(strings.TrimPrefix(given, "@")); isSent {
			sends = sends || !list.blank()
			argument = parameter + " = " + blankLike(values[given[1:]])
		}
		plain = append(plain, argument)
	}
	if !sends {
		return name + "(" + strings.Join(plain, ", ") + ")", nil
	}
	sql, err := db.sentQuery(ctx, name, byParameter, values, search)
	return "(" + sql + ")", err
}

// blankLike spells an empty text, or a list of so many.
func blankLike(v any) string {
	if texts, isList := v.([]string); isList {
		return "[" + strings.Join(slices.Repeat([]string{"''"}, len(texts)), ", ") + "]"
	}
	return "''"
}

var viewParameter = regexp.MustCompile(`\{\w+:[\w()]+\}`)

// sentQuery returns one of sinks.SentQueries, ready to be bound. A parameter with no argument gets the value of its own name.
func (db *DB) sentQuery(ctx context.Context, name string, arguments map[string]string, values Values, search untidy) (string, error) {
	queries, err := db.sentQueries(ctx, search)
	if err != nil {
		return "", err
	}
	sql := viewParameter.ReplaceAllStringFunc(queries[name], func(found string) string {
		parameter, typ, _ := strings.Cut(strings.Trim(found, "{}"), ":")
		given := cmp.Or(arguments[parameter], "@"+parameter)
		if _, isSent := values.sent(strings.TrimPrefix(given, "@")); isSent != (typ == "Sent") {
			err = fmt.Errorf("%s reads %s, which does not suit the value %s; see sinks/sql/sent.sql", name, found, given)
		}
		if typ == "Sent" {
			return given
		}
		return fmt.Sprintf("CAST(%s, '%s')", given, typ)
	})
	return sql, err
}

func (db *DB) sentQueries(ctx context.Context, search untidy) (map[string]string, error) {
	if kept, found := db.keptQueries.Load(search); found {
		return kept.(map[string]string), nil
	}
	queries, err := sinks.SentQueries(hiddenDeadline{ctx}, db.conn, search.sorts()...)
	if err != nil {
		return nil, db.explain(err)
	}
	db.keptQueries.Store(search, queries)
	return queries, nil
}

// outline is the slice's conditions, with no values but the times.
func (s slice) outline() []string {
	filters := map[string][]string{}
	for name, texts := range s.filters {
		filters[name] = make([]string, len(texts))
	}
	s.filters = filters
	return s.conditions()
}
