// Package schemaconn asks a Schema Registry for schemas, with all that they refer to.
package schemaconn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/internal/format"
	"github.com/headcount/headcount/internal/format/schema"
)

const (
	timeout = 15 * time.Second
	// maxReferences ends the search of a registry whose references have no end.
	maxReferences = 1000
)

// Client is one Schema Registry. A nil one fails every request, naming the setting that it lacks.
type Client struct {
	api *sr.Client
	// chosen is the context that the settings name, or empty. One that the address names is the default one to every request.
	chosen string
}

// New does no I/O but to read the files for TLS. It returns nil if the settings have no URL.
func New(cfg config.SchemaRegistry) (*Client, error) {
	if cfg.URL == "" {
		return nil, nil
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	var err error
	if transport.TLSClientConfig, err = cfg.TLS.Client(); err != nil {
		return nil, fmt.Errorf("schema_registry.%w", err)
	}
	var urls []string
	for address := range strings.SplitSeq(string(cfg.URL), ",") {
		urls = append(urls, strings.TrimRight(strings.TrimSpace(address), "/"))
	}
	web := &http.Client{Transport: transport, Timeout: timeout}
	options := []sr.ClientOpt{sr.URLs(urls...), sr.UserAgent("headcount"), sr.HTTPClient(web)}
	if cfg.Username != "" {
		options = append(options, sr.BasicAuth(cfg.Username, string(cfg.Password)))
	}
	api, err := sr.NewClient(options...)
	if cfg.URLHasContext() {
		cfg.Context = schema.DefaultContext
	}
	return &Client{api: api, chosen: cfg.Context}, err
}

var errNoURL = errors.New("a record names a schema that is not stored yet; set schema_registry.url")

// Context returns the one that the settings name, or "" if they leave that open.
func (c *Client) Context() string {
	if c == nil {
		return ""
	}
	return c.chosen
}

// Find asks for the schema that a record of a topic names. The answer has no text if the Schema Registry says that it has none.
// It refuses to choose between contexts in which an id stands for different schemas.
func (c *Client) Find(ctx context.Context, topic string, name schema.Name) (answer schema.Answer, err error) {
	switch {
	case c == nil:
		return answer, errNoURL
	case name.IsGUID():
		answer, err = c.byGUID(ctx, name)
	case int32(name.ID) < 0: // a registry would take it for a malformed request
	case c.chosen != "":
		answer, err = c.byID(ctx, c.chosen, name.ID)
		answer.Context = c.chosen
	default:
		answer, err = c.search(ctx, topic, name.ID)
	}
	if err != nil {
		return answer, fmt.Errorf("ask the Schema Registry for schema %v: %w", name, explain(err))
	}
	answer.ID, answer.GUID = name.ID, name.GUID
	return answer, nil
}

// byID takes a context, as all that follows does under the name within.
func (c *Client) byID(ctx context.Context, within string, id uint32, params ...sr.Param) (schema.Answer, error) {
	found, err := c.get(sr.WithParams(ctx, params...), within, fmt.Sprint("/schemas/ids/", id))
	if saysNone(err, sr.ErrSchemaNotFound) || saysNone(err, sr.ErrSubjectNotFound) {
		return schema.Answer{}, nil
	}
	if err != nil {
		return schema.Answer{}, err
	}
	return c.complete(ctx, found)
}

// byGUID needs a context only for the schema's references, as a GUID means the same in all.
func (c *Client) byGUID(ctx context.Context, name schema.Name) (schema.Answer, error) {
	found, err := c.get(ctx, schema.DefaultContext, fmt.Sprint("/schemas/guids/", name))
	if saysNone(err, sr.ErrSchemaNotFound) {
		return schema.Answer{}, nil
	}
	if err != nil {
		return schema.Answer{}, err
	}
	if found.Subject == "" && len(found.References) > 0 {
		places, err := c.api.SchemaIDsByGUID(ctx, name.String())
		if err != nil {
			return schema.Answer{}, err
		}
		if len(places) > 0 {
			found.context = places[0].Context
		}
	}
	return c.complete(ctx, found)
}

// Latest returns a subject's last schema, or nil if there is no such subject.
func (c *Client) Latest(ctx context.Context, subject string) (id uint32, _ *schema.Text, _ error) {
	found, err := c.version(ctx, cmp.Or(c.chosen, schema.DefaultContext), subject, "latest")
	if saysNone(err, sr.ErrSubjectNotFound) {
		return 0, nil, nil
	}
	var answer schema.Answer
	if err == nil {
		answer, err = c.complete(ctx, found)
	}
	if err != nil {
		return 0, nil, fmt.Errorf("ask the Schema Registry for the subject %q: %w", subject, explain(err))
	}
	return found.ID, answer.Text, nil
}

// version puts the context into the subject, where it also wins over one that the address names.
func (c *Client) version(ctx context.Context, within, subject string, version any) (described, error) {
	if within != schema.DefaultContext && !strings.HasPrefix(subject, ":.") {
		subject = ":" + within + ":" + subject
	}
	found, err := c.get(ctx, schema.DefaultContext, fmt.Sprint("/subjects/", url.PathEscape(subject), "/versions/", version))
	found.context, _ = splitSubject(subject, found.context)
	return found, err
}

// described is a schema as the registry gives it. The library's own type lacks the rules for a whole record.
type described struct {
	ID         uint32
	Subject    string
	Schema     string
	Type       sr.SchemaType `json:"schemaType"`
	References []sr.SchemaReference
	contract
	context string
}

func (c *Client) get(ctx context.Context, within, path string) (found described, err error) {
	err = c.api.Do(sr.InContext(ctx, within), http.MethodGet, path, nil, &found)
	found.context, _ = splitSubject(found.Subject, within) // a registry may have looked further
	return found, err
}

// saysNone goes by the registry's own code, as a wrong address or a proxy also answers 404.
func saysNone(err error, code *sr.Error) bool {
	answer, answered := errors.AsType[*sr.ResponseError](err)
	return answered && answer.StatusCode == http.StatusNotFound && answer.ErrorCode == code.Code
}

func (c *Client) complete(ctx context.Context, found described) (_ schema.Answer, err error) {
	text := &schema.Text{Type: strings.ToLower(found.Type.String()), Source: found.Schema, Encryption: found.encryption()}
	switch {
	case found.Schema == "":
		err = errors.New("the answer has no schema; is schema_registry.url right?")
	case text.Type != schema.JSON || text.Encryption != nil: // JSON is read without its schema, but for the tags
		err = c.addReferences(sr.WithParams(ctx, sr.ShowDeleted), text, found, map[string]bool{})
	}
	return schema.Answer{Text: text, Context: found.context}, err
}

func (c *Client) addReferences(ctx context.Context, to *schema.Text, of described, seen map[string]bool) error {
	for _, r := range of.References {
		if seen[r.Name] {
			continue
		}
		seen[r.Name] = true
		if len(seen) > maxReferences {
			return fmt.Errorf("it has over %d references", maxReferences)
		}
		found, err := c.version(ctx, of.context, r.Subject, r.Version)
		if err != nil {
			return fmt.Errorf("its reference to version %d of %q: %w", r.Version, r.Subject, explain(err))
		}
		if err := c.addReferences(ctx, to, found, seen); err != nil {
			return err
		}
		to.References = append(to.References, format.Reference{Name: r.Name, Text: found.Schema})
	}
	return nil
}

// explain leaves out a body that is not the registry's own, which may be a whole page.
func explain(err error) error {
	answer, answered := errors.AsType[*sr.ResponseError](err)
	if !answered {
		return err
	}
	remedy := map[int]string{http.StatusUnauthorized: "; check schema_registry.username and its password",
		http.StatusForbidden: "; check what schema_registry.username may read",
		http.StatusNotFound:  "; check schema_registry.url and schema_registry.context"}
	status := fmt.Sprint(answer.StatusCode, " ", http.StatusText(answer.StatusCode))
	return fmt.Errorf("it answered %s%s", strings.TrimSpace(fmt.Sprintf("%s %.200s", status, answer.Message)), remedy[answer.StatusCode])
}
