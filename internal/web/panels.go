package web

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"

	"github.com/headcount/headcount/internal/calendar"
	"github.com/headcount/headcount/internal/query"
	"github.com/headcount/headcount/internal/table"
)

// panel reads the figures of one route.
type panel func(ctx context.Context, site string, days calendar.Span) (table.Table, error)

// addPanels adds the routes that schema version 3's dashboard read. They are released, so they stay, though today's page needs none.
// The panel lag has the rows of `headcount status`.
func (f *Figures) addPanels(mux *http.ServeMux) {
	add := func(name string, read panel) { mux.Handle("GET /panels/"+name, f.guardPage(f.servePanel(read))) }
	for _, q := range query.All {
		for _, p := range q.Panels {
			add(p.Name, func(ctx context.Context, site string, days calendar.Span) (table.Table, error) {
				return f.DB.Panel(ctx, q, p, site, days)
			})
		}
	}
	if f.Worker != nil {
		add("lag", func(ctx context.Context, _ string, _ calendar.Span) (table.Table, error) {
			return f.Worker.Catalog.Status(ctx, false)
		})
	}
}

func (f *Figures) servePanel(read panel) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		days, err := daysOf(r)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		t, err := f.questions.InTurn(r.Context(), func(ctx context.Context) (table.Table, error) {
			return read(ctx, r.FormValue("site"), days)
		})
		if err != nil {
			http.Error(w, err.Error(), statusOf(err))
			return
		}
		w.Header().Set("Content-Type", contentTypes["json"])
		_ = json.NewEncoder(w).Encode(t) // the reader has left
	}
}

func daysOf(r *http.Request) (s calendar.Span, err error) {
	s = calendar.Always
	for name, day := range map[string]*calendar.Day{"from": &s.From, "to": &s.To} {
		if text := r.FormValue(name); text != "" && err == nil {
			*day, err = calendar.ParseDay(text)
		}
	}
	if err == nil && s.From > s.To {
		err = errors.New("the first day is after the last")
	}
	return s, err
}
