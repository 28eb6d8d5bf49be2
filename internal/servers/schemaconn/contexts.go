package schemaconn

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/headcount/headcount/internal/format/schema"
	"github.com/headcount/headcount/internal/retry"
)

// Each context of a registry counts its own ids, and a record does not say which its producer used. The topic's subject tells.

// splitSubject takes a subject that may name its context, as :.orders:events-value does, and the context of any other.
func splitSubject(subject, usual string) (within, bare string) {
	if rest, qualified := strings.CutPrefix(subject, ":."); qualified {
		if name, bare, ended := strings.Cut(rest, ":"); ended {
			return "." + name, bare
		}
	}
	return usual, subject
}

// isSubjectOf knows TOPIC-value, and the topic with a record's name, in which there is no hyphen.
func isSubjectOf(topic, subject string) bool {
	_, bare := splitSubject(subject, "")
	rest, has := strings.CutPrefix(bare, topic+"-")
	return has && rest != "key" && !strings.Contains(rest, "-")
}

// declines reports whether the registry lacks a request, or keeps it from this user.
func declines(err error) bool {
	answer, answered := errors.AsType[*sr.ResponseError](err)
	statuses := []int{http.StatusForbidden, http.StatusNotFound, http.StatusMethodNotAllowed, http.StatusNotImplemented}
	return answered && slices.Contains(statuses, answer.StatusCode)
}

// search is for settings that name no context.
func (c *Client) search(ctx context.Context, topic string, id uint32) (schema.Answer, error) {
	contexts, err := c.api.Contexts(ctx)
	if declines(err) {
		return c.byIDAndSubject(ctx, topic, id)
	}
	if err != nil {
		return schema.Answer{}, err
	}
	for i, name := range contexts {
		contexts[i] = strings.Trim(name, ":") // Apicurio lists them as they stand in a subject
	}
	others := slices.DeleteFunc(contexts, func(name string) bool { return name == schema.DefaultContext })
	if len(others) == 0 {
		return c.byID(ctx, schema.DefaultContext, id)
	}
	all, ofTopic, err := c.inEach(ctx, slices.Concat([]string{schema.DefaultContext}, others), topic, id)
	switch {
	case err != nil:
		return schema.Answer{}, fmt.Errorf("%w; with schema_registry.context, only one context is asked", explain(err))
	case len(ofTopic) > 0:
		return agreed(ofTopic, topic)
	case len(all) == 0:
		return schema.Answer{}, nil
	}
	// The subjects are named in some other way. The default context will do, unless anything points to another.
	if all[0].Context != schema.DefaultContext {
		return schema.Answer{}, refuseContexts(topic, contextsOf(all))
	}
	for _, within := range others {
		_, err := c.version(ctx, within, topic+"-value", "latest")
		if err == nil {
			return schema.Answer{}, refuseContexts(topic, []string{schema.DefaultContext, within})
		}
		if !declines(err) {
			return schema.Answer{}, err
		}
	}
	return agreed(all, topic)
}

// byIDAndSubject asks as Confluent's deserializers do, so that the registry itself looks through its contexts.
func (c *Client) byIDAndSubject(ctx context.Context, topic string, id uint32) (schema.Answer, error) {
	answer, err := c.byID(ctx, schema.DefaultContext, id, sr.Subject(topic+"-value"))
	if err == nil && answer.Text == nil { // some look only in that subject
		return c.byID(ctx, schema.DefaultContext, id)
	}
	return answer, err
}

// inEach returns what an id stands for in the contexts that have it, and in those that have it under a subject of the topic.
func (c *Client) inEach(ctx context.Context, contexts []string, topic string, id uint32) (all, ofTopic []schema.Answer, _ error) {
	for _, within := range contexts {
		answer, err := c.byID(ctx, within, id)
		if err != nil {
			return nil, nil, err
		}
		if answer.Text == nil {
			continue
		}
		subjects, err := c.api.SubjectsByID(sr.WithParams(sr.InContext(ctx, within), sr.ShowDeleted), int(id))
		if err != nil && !declines(err) {
			return nil, nil, err
		}
		all = append(all, answer)
		if slices.ContainsFunc(subjects, func(subject string) bool { return isSubjectOf(topic, subject) }) {
			ofTopic = append(ofTopic, answer)
		}
	}
	return all, ofTopic, nil
}

// agreed returns the first of some answers, if all have the same schema.
func agreed(answers []schema.Answer, topic string) (schema.Answer, error) {
	if slices.ContainsFunc(answers, func(other schema.Answer) bool { return !reflect.DeepEqual(other.Text, answers[0].Text) }) {
		return schema.Answer{}, refuseContexts(topic, contextsOf(answers))
	}
	return answers[0], nil
}

func contextsOf(answers []schema.Answer) (names []string) {
	for _, answer := range answers {
		names = append(names, answer.Context)
	}
	return names
}

func refuseContexts(topic string, candidates []string) error {
	return retry.Refuse("its subjects do not tell which context the producers of topic %q use; "+
		"set schema_registry.context to theirs, which may be one of %q", topic, candidates)
}
