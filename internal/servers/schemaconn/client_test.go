package schemaconn

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"testing"

	"github.com/google/uuid"

	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/internal/format/schema"
	"github.com/headcount/headcount/internal/retry"
	"github.com/headcount/headcount/test/testrig/registry"
)

// find spells the answer about a name of the topic events as its schema and references, or as "none" or "refused".
func find(t *testing.T, cfg config.SchemaRegistry, name schema.Name) string {
	t.Helper()
	client, err := New(cfg)
	if err != nil {
		t.Fatal(err)
	}
	answer, err := client.Find(t.Context(), "events", name)
	switch {
	case retry.Refused(err) && strings.Contains(err.Error(), "set schema_registry.context"):
		return "refused"
	case err != nil:
		return err.Error()
	case answer.Text == nil:
		return "none"
	}
	return fmt.Sprint(answer.Text.Source, answer.Text.References)
}

func TestAnIDIsLookedUpInTheTopicsContext(t *testing.T) {
	in := func(context, subject, text string) registry.Entry {
		return registry.Entry{Context: context, Subject: subject, ID: 1, Schema: text}
	}
	unrelated := registry.Entry{Context: ".b", Subject: "orders-value", ID: 2, Schema: "c"}
	ofTopic := registry.Entry{Context: ".b", Subject: "events-value", ID: 2, Schema: "c"}
	for what, c := range map[string]struct {
		entries       []registry.Entry
		context, want string
	}{
		"one context":         {[]registry.Entry{in("", "shop.Event", "a")}, "", "a[]"},
		"only elsewhere":      {[]registry.Entry{in(".b", "events-value", "b")}, "", "b[]"},
		"the topic's subject": {[]registry.Entry{in("", "orders-value", "a"), in(".b", "events-value", "b")}, "", "b[]"},
		"topic and record":    {[]registry.Entry{in("", "events-old-value", "a"), in(".b", "events-shop.Event", "b")}, "", "b[]"},
		"not the key's":       {[]registry.Entry{in("", "events-value", "a"), in(".b", "events-key", "b")}, "", "a[]"},
		"linked copies":       {[]registry.Entry{in("", "events-value", "a"), in(".b", "events-value", "a")}, "", "a[]"},
		"two of the topic":    {[]registry.Entry{in("", "events-value", "a"), in(".b", "events-value", "b")}, "", "refused"},
		"two by record":       {[]registry.Entry{in("", "shop.Event", "a"), in(".b", "shop.Event", "b")}, "", "refused"},
		"another's by record": {[]registry.Entry{in(".b", "shop.Event", "b")}, "", "refused"},
		"the usual by record": {[]registry.Entry{in("", "shop.Event", "a"), unrelated}, "", "a[]"},
		"the topic elsewhere": {[]registry.Entry{in("", "orders-value", "a"), ofTopic}, "", "refused"},
		"nowhere":             {[]registry.Entry{unrelated}, "", "none"},
		"chosen":              {[]registry.Entry{in("", "events-value", "a"), in(".b", "events-value", "b")}, ".b", "b[]"},
		"the default chosen":  {[]registry.Entry{in("", "orders-value", "a"), in(".b", "events-value", "b")}, ".", "a[]"},
		"not in the chosen":   {[]registry.Entry{in("", "events-value", "a"), unrelated}, ".b", "none"},
	} {
		cfg := config.SchemaRegistry{URL: config.Secret(registry.StandIn(t, c.entries...).URL), Context: c.context}
		if got := find(t, cfg, schema.Name{ID: 1}); got != c.want {
			t.Errorf("%s: got %s, want %s", what, got, c.want)
		}
	}
}

func TestReferencesAreThoseOfTheSchemasContext(t *testing.T) {
	guid := uuid.New()
	server := registry.StandIn(t, registry.Entry{Subject: "who", ID: 1, Schema: "wrong"},
		registry.Entry{Context: ".b", Subject: "who", ID: 1, Schema: "right"},
		registry.Entry{Context: ".b", Subject: "events-value", ID: 2, GUID: guid.String(), Schema: "event",
			References: []byte(`[{"name":"Who","subject":"who","version":1}]`)})
	address := config.Secret(server.URL)
	for _, cfg := range []config.SchemaRegistry{{URL: address}, {URL: address, Context: ".b"}, {URL: address + "/contexts/.b"}} {
		for _, name := range []schema.Name{{ID: 2}, {GUID: guid}} {
			if got := find(t, cfg, name); got != "event[{Who right}]" {
				t.Errorf("%v at %s in %q: %s", name, string(cfg.URL), cfg.Context, got)
			}
		}
	}
	if got := find(t, config.SchemaRegistry{URL: address}, schema.Name{GUID: uuid.New()}); got != "none" {
		t.Errorf("an unknown GUID: %s", got)
	}
}

func TestARegistryThatListsNoContextsIsToldTheSubject(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/contexts" {
			w.WriteHeader(http.StatusForbidden)
		}
		fmt.Fprintf(w, `{"schema":"of %s"}`, r.FormValue("subject"))
	}))
	defer server.Close()
	if got := find(t, config.SchemaRegistry{URL: config.Secret(server.URL)}, schema.Name{ID: 1}); got != "of events-value[]" {
		t.Error(got)
	}
}

func TestApicuriosNameForTheDefaultContext(t *testing.T) {
	routes := http.NewServeMux()
	routes.HandleFunc("/contexts", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `[":.:"]`) })
	routes.HandleFunc("/schemas/ids/1", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"schema":"a"}`) })
	server := httptest.NewServer(routes)
	defer server.Close()
	if got := find(t, config.SchemaRegistry{URL: config.Secret(server.URL)}, schema.Name{ID: 1}); got != "a[]" {
		t.Error(got)
	}
}

func TestRulesThatEncrypt(t *testing.T) {
	const tags = `"metadata":{"tags":{"**.email":["PII"],"**.page":["PUBLIC"]}},`
	for rules, want := range map[string]*schema.Encryption{
		`"domainRules":[{"type":"ENCRYPT","mode":"WRITEREAD","tags":["PII"]}]`: {Tags: []string{"PII"}, Names: []string{"**.email"}},
		`"domainRules":[{"type":"ENCRYPT","mode":"WRITE"}]`:                    {AllTexts: true},
		`"encodingRules":[{"type":"ENCRYPT_PAYLOAD","mode":"WRITEREAD"}]`:      {Payload: true},
		`"domainRules":[{"type":"ENCRYPT","tags":["PII"],"disabled":true}]`:    nil,
		`"domainRules":[{"type":"CEL_FIELD","mode":"WRITE","tags":["PII"]}]`:   nil,
	} {
		var found described
		if err := json.Unmarshal([]byte(`{`+tags+`"ruleSet":{`+rules+`}}`), &found); err != nil {
			t.Fatal(err)
		}
		if got := found.encryption(); !reflect.DeepEqual(got, want) {
			t.Errorf("%s gives %+v", rules, got)
		}
	}
}
