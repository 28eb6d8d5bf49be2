package query

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"strings"

	"github.com/headcount/headcount/internal/table"
)

// A page ends at whichever comes first.
const (
	pageRows  = 10_000
	pageBytes = 8 << 20
)

// Page is a part of an answer.
type Page struct {
	table.Table
	Warnings []string // what the answer leaves out
	Next     string   // the cursor of the next page, if there is one

	size    int
	subject subject
}

// Bytes is about how much memory the rows take.
func (p *Page) Bytes() int { return p.size }

// log returns a logger whose lines become the page's warnings.
func (p *Page) log() *slog.Logger { return slog.New(warnings{slog.DiscardHandler, p}) }

type warnings struct {
	slog.Handler
	page *Page
}

func (warnings) Enabled(context.Context, slog.Level) bool { return true }

func (w warnings) Handle(_ context.Context, r slog.Record) error {
	var details []string
	for attr := range r.Attrs {
		details = append(details, fmt.Sprintf("%s: %v", attr.Key, attr.Value))
	}
	if details != nil {
		r.Message += " (" + strings.Join(details, ", ") + ")"
	}
	w.page.Warnings = append(w.page.Warnings, r.Message)
	return nil
}

// bookmark is what a cursor holds: how many rows came before, and for a question with SortedBy, the last of them.
type bookmark struct {
	rows uint64
	last string
}

func (b bookmark) String() string {
	return base64.RawURLEncoding.EncodeToString(fmt.Appendf(nil, "%d %s", b.rows, b.last))
}

func parseBookmark(cursor string) (bookmark, error) {
	if cursor == "" {
		return bookmark{}, nil
	}
	text, badText := base64.RawURLEncoding.DecodeString(cursor)
	number, last, _ := strings.Cut(string(text), " ")
	rows, badNumber := strconv.ParseUint(number, 10, 62)
	if badText != nil || badNumber != nil {
		return bookmark{}, Refuse("cursor", "want one from the header Link of the page before")
	}
	return bookmark{rows, last}, nil
}

// errEnough stops a query whose further rows are not wanted.
var errEnough = errors.New("no more rows are wanted")

// pager keeps the rows of one page.
type pager struct {
	asked    *asked
	page     Page
	at       bookmark
	skip     uint64
	sortedBy string
}

// resume asks the SQL for no more rows than show whether there is a next page.
// A sorted list goes on after its last row, so that no change to it makes a page repeat or skip a member.
func (a *asked) resume(p *pager) {
	if a.question.SortedBy != "" {
		p.sortedBy, p.skip = a.question.SortedBy, 0
		a.values["resume"] = p.at.last
	}
	most, limited := forSQL(a.values["limit"]).(uint64)
	if limited {
		passed := min(most, p.at.rows-p.skip)
		a.values["limit"] = min(most-passed, p.skip+pageRows+1)
	}
}

func (p *pager) Start(columns []string) { p.page.Start(columns) }

func (p *pager) Add(row []any) error {
	if p.skip > 0 {
		p.skip--
		return nil
	}
	if len(p.page.Rows) == pageRows || p.page.size > pageBytes {
		p.page.Next = p.bookmark().String()
		return errEnough
	}
	const cellBytes = 40
	for _, cell := range row {
		text, _ := cell.(string)
		p.page.size += cellBytes + len(text)
	}
	return p.page.Add(row)
}

func (p *pager) bookmark() bookmark {
	next := bookmark{rows: p.at.rows + uint64(len(p.page.Rows))}
	if column := slices.Index(p.page.Columns, p.sortedBy); column >= 0 {
		next.last = p.page.Rows[len(p.page.Rows)-1][column].(string)
	}
	return next
}

func (p *pager) Close() error { return nil }

// finish takes the error with which the rows ended. Neither a full page nor an alarm is a failure.
func (p *pager) finish(err error) (*Page, error) {
	if errors.Is(err, errAlarm) {
		p.page.Warnings = append(p.page.Warnings, err.Error())
	} else if err != nil && !errors.Is(err, errEnough) {
		return nil, err
	}
	p.page.subject = p.asked.subject()
	return &p.page, nil
}
