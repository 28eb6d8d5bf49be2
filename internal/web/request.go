package web

import (
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/headcount/headcount/internal/calendar"
	"github.com/headcount/headcount/internal/query"
)

// maxAskedBytes is room for a site, a key and an id of the greatest length, and keeps a query below ClickHouse's max_query_size.
const maxAskedBytes = 32 << 10

var (
	formatParam = query.Param{Name: "format", Default: "json", Help: "json or csv"}
	cursorParam = query.Param{Name: "cursor", Default: "", Help: "where a page starts; take it from the header Link of the page before"}
	dayParams   = []query.Param{
		{Name: "from", Default: "", Help: "first day: a date such as 2024-03-07, today or yesterday"},
		{Name: "to", Default: "", Help: "last day"},
		{Name: "day", Default: "", Help: "one day, instead of from and to"},
		{Name: "month", Default: "", Help: "one month, such as 2024-03, instead of from and to"},
	}
	contentTypes = map[string]string{"json": "application/json", "csv": "text/csv; charset=utf-8"}
)

// paramsOf lists all that a question's URL may have.
func paramsOf(q *query.Question) []query.Param {
	all := q.AllParams()
	if q.Days != query.NoDays {
		all = append(all, dayParams...)
	}
	return append(all, formatParam, cursorParam)
}

// request is a URL's query, read.
type request struct {
	given          query.Values // the question's own parameters
	days           calendar.Choice
	format, cursor string
}

func readRequest(params []query.Param, rawQuery string) (r request, err error) {
	if r.given, err = readValues(params, rawQuery); err != nil {
		return r, err
	}
	r.format = "json"
	for name, field := range map[string]*string{"from": &r.days.From, "to": &r.days.To, "day": &r.days.Day, "month": &r.days.Month,
		"format": &r.format, "cursor": &r.cursor} {
		if text, given := r.given[name].(string); given {
			*field = text
			delete(r.given, name)
		}
	}
	if r.format = strings.ToLower(r.format); contentTypes[r.format] == "" {
		return r, query.Refuse("format", "want json or csv")
	}
	return r, nil
}

func readValues(params []query.Param, rawQuery string) (query.Values, error) {
	texts, err := readPairs(rawQuery)
	if err != nil {
		return nil, err
	}
	values := query.Values{}
	for _, p := range params {
		switch {
		case texts[p.Name] != nil:
			if values[p.Name], err = p.Parse(texts[p.Name]); err != nil {
				return nil, err
			}
			delete(texts, p.Name)
		case p.Required():
			return nil, query.Refuse(p.Name, "it is required")
		}
	}
	if len(texts) == 0 {
		return values, nil
	}
	// A misspelt parameter would otherwise give the answer to another question.
	var known []string
	for _, p := range params {
		known = append(known, p.Name)
	}
	unknown := slices.Min(slices.Collect(maps.Keys(texts)))
	return nil, query.Refuse(unknown, "this question has no such parameter; it has %s", strings.Join(known, ", "))
}

// readPairs takes one pair at a time, so that an error can name its parameter.
func readPairs(rawQuery string) (url.Values, error) {
	texts, room := url.Values{}, maxAskedBytes
	for pair := range strings.SplitSeq(rawQuery, "&") {
		rawName, _, _ := strings.Cut(pair, "=")
		parsed, err := url.ParseQuery(pair)
		if err != nil {
			return nil, query.Refuse(rawName, "%v; percent-encode the value", err)
		}
		for name, text := range parsed {
			if room -= len(name) + len(text[0]); room < 0 {
				return nil, query.Refuse(name, "the parameters are longer than %d bytes together", maxAskedBytes)
			}
			texts.Add(name, text[0])
		}
	}
	return texts, nil
}
