package registry

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
)

// Entry is a version of a subject. Its JSON is what a registry answers.
type Entry struct {
	Context    string          `json:"-"` // empty for the default one
	Subject    string          `json:"-"`
	ID         int             `json:"id"`
	GUID       string          `json:"-"`
	Type       string          `json:"schemaType,omitempty"`
	Schema     string          `json:"schema"`
	References json.RawMessage `json:"references,omitempty"`
	Metadata   json.RawMessage `json:"metadata,omitempty"`
	RuleSet    json.RawMessage `json:"ruleSet,omitempty"`
}

func (e Entry) context() string { return cmp.Or(e.Context, ".") }

func (e Entry) qualified() string {
	if e.Context == "" {
		return e.Subject
	}
	return ":" + e.Context + ":" + e.Subject
}

// StandIn answers as Confluent's server does about contexts, rules and GUIDs, which Apicurio lacks. Each subject has one version.
func StandIn(t testing.TB, entries ...Entry) *httptest.Server {
	routes := http.NewServeMux()
	handle := func(path string, code int, fits func(e Entry, r *http.Request) bool, answer func([]Entry) any) {
		serve := func(w http.ResponseWriter, r *http.Request) {
			found := slices.DeleteFunc(slices.Clone(entries), func(e Entry) bool { return !fits(e, r) })
			if len(found) == 0 {
				w.WriteHeader(http.StatusNotFound)
				fmt.Fprintf(w, `{"error_code":%d,"message":"not found"}`, code)
			} else if err := json.NewEncoder(w).Encode(answer(found)); err != nil {
				t.Log(err)
			}
		}
		routes.HandleFunc("GET "+path, serve)
		routes.HandleFunc("GET /contexts/{context}"+path, serve)
	}
	inContext := func(e Entry, r *http.Request) bool { return e.context() == cmp.Or(r.PathValue("context"), ".") }
	hasID := func(e Entry, r *http.Request) bool { return fmt.Sprint(e.ID) == r.PathValue("id") && inContext(e, r) }
	hasGUID := func(e Entry, r *http.Request) bool { return e.GUID == r.PathValue("guid") }
	hasSubject := func(e Entry, r *http.Request) bool {
		subject := r.PathValue("subject")
		return strings.HasPrefix(subject, ":.") && subject == e.qualified() || subject == e.Subject && inContext(e, r)
	}
	first := func(found []Entry) any { return found[0] }
	list := func(of func(Entry) any) func([]Entry) any {
		return func(found []Entry) any {
			var all []any
			for _, e := range found {
				all = append(all, of(e))
			}
			return all
		}
	}
	place := func(e Entry) any { return map[string]any{"context": e.context(), "id": e.ID} }
	const noSubject, noSchema = 40401, 40403
	handle("/schemas/ids/{id}", noSchema, hasID, first)
	handle("/schemas/ids/{id}/subjects", noSchema, hasID, list(func(e Entry) any { return e.qualified() }))
	handle("/schemas/guids/{guid}", noSchema, hasGUID, first)
	handle("/schemas/guids/{guid}/ids", noSchema, hasGUID, list(place))
	handle("/subjects/{subject}/versions/{version}", noSubject, hasSubject, first)
	handle("/contexts", noSubject, func(Entry, *http.Request) bool { return true }, func(all []Entry) any {
		names := []string{"."}
		for _, e := range all {
			names = append(names, e.context())
		}
		slices.Sort(names)
		return slices.Compact(names)
	})
	server := httptest.NewServer(routes)
	t.Cleanup(server.Close)
	return server
}
