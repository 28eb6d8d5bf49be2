package web

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/headcount/headcount/internal/query"
)

const (
	apiPath       = "/api/v1/"
	warningHeader = "Headcount-Warning"
	// writeTimeout keeps a reader who has stopped reading from holding a page in memory.
	writeTimeout = time.Minute
	// sendingBytes bounds the pages that readers have yet to take. A small one fits in the socket's buffer, so it does not count.
	sendingBytes = 64 << 20
	smallBytes   = 64 << 10
)

// public lists the questions of the API, which are those that have a command.
func public() []*query.Question {
	return slices.DeleteFunc(slices.Clone(query.All), func(q *query.Question) bool { return q.Command == query.NoCommand })
}

func (f *Figures) serveAPI(q *query.Question) http.HandlerFunc { return f.serveQuestion(q, false) }

// servePage is serveAPI for the dashboard, which has more questions.
func (f *Figures) servePage(q *query.Question) http.HandlerFunc { return f.serveQuestion(q, true) }

func (f *Figures) serveQuestion(q *query.Question, forDashboard bool) http.HandlerFunc {
	params := paramsOf(q)
	return func(w http.ResponseWriter, r *http.Request) {
		read, err := readRequest(params, r.URL.RawQuery)
		if err != nil {
			writeError(w, err)
			return
		}
		asked := query.Request{Given: read.given, Days: read.days, Config: f.Config, NoHints: forDashboard}
		ask := f.questions.AskAndWarn
		if forDashboard { // which shows the problems once, at its top
			ask = f.questions.Ask
		}
		page, err := ask(r.Context(), q, asked, read.cursor)
		if err != nil {
			writeError(w, err)
			return
		}
		f.writePage(w, r, page, read.format)
	}
}

func (f *Figures) writePage(w http.ResponseWriter, r *http.Request, page *query.Page, format string) {
	if size := int64(page.Bytes()); size > smallBytes {
		if !f.sending.TryAcquire(size) {
			writeError(w, query.ErrBusy)
			return
		}
		defer f.sending.Release(size)
	}
	var body bytes.Buffer
	if err := page.Write(&body, format); err != nil {
		writeError(w, err)
		return
	}
	for _, warning := range page.Warnings {
		w.Header().Add(warningHeader, fmt.Sprintf("%+.500q", withoutDashes(warning)))
	}
	if page.Next != "" {
		next := r.URL.Query()
		next.Set("cursor", page.Next)
		w.Header().Set("Link", fmt.Sprintf(`<%s?%s>; rel="next"`, r.URL.Path, next.Encode()))
	}
	w.Header().Set("Content-Type", contentTypes[format])
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(writeTimeout))
	_, _ = w.Write(body.Bytes()) // the reader has left
}

var errNoQuestion = errors.New("there is no such question; " + apiPath + "openapi.json lists them")

func serveNoQuestion(w http.ResponseWriter, _ *http.Request) { writeError(w, errNoQuestion) }

// problem is the body of any answer but 200.
type problem struct {
	Error     string `json:"error"`
	Parameter string `json:"parameter,omitempty"`
}

func writeError(w http.ResponseWriter, err error) {
	body := problem{Error: err.Error()}
	if bad, isBad := errors.AsType[*query.BadParam](err); isBad {
		text := strings.TrimPrefix(withoutDashes(err.Error()), bad.Name+": ")
		body = problem{Error: bad.Name + ": " + text, Parameter: bad.Name}
	}
	if errors.Is(err, query.ErrBusy) {
		w.Header().Set("Retry-After", "1")
	}
	w.Header().Set("Content-Type", contentTypes["json"])
	w.WriteHeader(statusOf(err))
	_ = json.NewEncoder(w).Encode(body) // the reader has left
}

func statusOf(err error) int {
	switch {
	case errors.As(err, new(*query.BadParam)), errors.As(err, new(query.Guarded)):
		return http.StatusBadRequest
	case errors.Is(err, errToken):
		return http.StatusUnauthorized
	case errors.Is(err, errExposed), errors.Is(err, errForeign):
		return http.StatusForbidden
	case errors.Is(err, errNoQuestion):
		return http.StatusNotFound
	case errors.Is(err, query.ErrBusy):
		return http.StatusTooManyRequests
	}
	return http.StatusServiceUnavailable
}

// flagOrQuote finds a flag's dashes, and what is quoted so that it stays as it is.
var flagOrQuote = regexp.MustCompile("`[^`]*`" + `|"(?:\\.|[^"\\])*"|\B--\b`)

// withoutDashes names parameters as a URL does, in a message that was written for the command line.
func withoutDashes(message string) string {
	return flagOrQuote.ReplaceAllStringFunc(message, func(found string) string { return strings.TrimPrefix(found, "--") })
}
