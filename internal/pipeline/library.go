package pipeline

import (
	"context"
	"slices"
	"time"

	"github.com/headcount/headcount/internal/format"
	"github.com/headcount/headcount/internal/format/schema"
	"github.com/headcount/headcount/internal/retry"
)

const (
	// mostSchemas bounds a library. Only records that are not framed at all, but seem so, bring that many ids.
	mostSchemas = 10_000
	// checkTimeout is how long counting waits for an answer that it can do without.
	checkTimeout = 3 * time.Second
)

// SchemaRegistry is what a pipeline needs of schemaconn.Client.
type SchemaRegistry interface {
	Find(ctx context.Context, topic string, name schema.Name) (schema.Answer, error)
	Context() string
}

// AnswerStore keeps what the Schema Registry has said.
type AnswerStore interface {
	Answers(context.Context, schema.Era, []uint32) ([]schema.Answer, error)
	WriteAnswers(context.Context, schema.Era, []schema.Answer) error
}

// library has the stored answers about the schemas that a pipeline has met.
type library struct {
	store    AnswerStore
	registry SchemaRegistry
	verdicts map[schemaName]*verdict
	last     *verdict
}

type schemaName struct {
	schema.Era
	schema.Name
}

// verdict is all the answers about a name. The former edition goes by the first that had a schema, and the latest by the first
// checked one. So neither changes its mind when another answer is stored.
type verdict struct {
	name           schemaName
	first, checked *schema.Answer
	schema.Registered
	denials []schema.Answer

	confirmed bool // there is a checked answer, and one from the context that the settings name
	excused   bool // there is only an unchecked one, and the Schema Registry could not add to it
	plain     bool // every revision can read by it

	faults map[reading]error // see fault
}

// find returns an empty verdict for a name that has not been loaded.
func (lib *library) find(name schemaName) *verdict {
	if lib.last != nil && lib.last.name == name {
		return lib.last
	}
	if lib.last = lib.verdicts[name]; lib.last == nil {
		return &verdict{name: name}
	}
	return lib.last
}

func (v *verdict) denies(metric uint64, partition int32, position int64) bool {
	return slices.ContainsFunc(v.denials, func(a schema.Answer) bool { return a.Denies(metric, partition, position) })
}

// serves reports whether an edition can go by the verdict with no further question.
func (v *verdict) serves(edition format.Edition) bool {
	return v.In(edition) != nil && (v.confirmed || v.excused)
}

// misled reports whether the former edition has taken the schema of another context for this one.
func (v *verdict) misled() bool {
	return v.checked != nil && v.first.Text.Source != v.checked.Text.Source && v.first.Unchecked
}

func (lib *library) load(ctx context.Context, era schema.Era, names []schema.Name) error {
	if len(names) == 0 {
		return nil
	}
	var keys []uint32
	for _, name := range names {
		keys = append(keys, name.Key())
	}
	answers, err := lib.store.Answers(ctx, era, keys)
	if err != nil {
		return err
	}
	for _, name := range names {
		v := &verdict{name: schemaName{era, name}, faults: map[reading]error{}}
		for _, a := range answers {
			if a.Name() == name {
				v.add(a, lib.registry.Context())
			}
		}
		v.plain = v.confirmed && v.denials == nil && !v.Latest.Encrypts() && !v.misled()
		lib.verdicts[v.name] = v
	}
	lib.last = nil
	return nil
}

// add takes the answers in the order in which they were stored, and the context that the settings name.
func (v *verdict) add(a schema.Answer, chosen string) {
	if a.Text == nil {
		v.denials = append(v.denials, a)
		return
	}
	if v.first == nil {
		v.first, v.Former = &a, schema.Compile(a.Name(), a.Text, format.Former)
	}
	if a.Unchecked {
		return
	}
	if v.checked == nil {
		v.checked, v.Latest = &a, schema.Compile(a.Name(), a.Text, format.Latest)
	}
	v.confirmed = v.confirmed || chosen == "" || chosen == a.Context || a.Name().IsGUID()
}

// ask returns the answer to store. It has no text if there is no such schema.
func (lib *library) ask(ctx context.Context, topic string, v *verdict) (schema.Answer, error) {
	answer, err := lib.registry.Find(ctx, topic, v.name.Name)
	switch {
	case err != nil:
		return answer, err
	case v.checked != nil && (answer.Text == nil || answer.Text.Source != v.checked.Text.Source):
		return answer, retry.Refuse("schema %v of topic %q was stored from the context %q, and is not the same in %q; "+
			"correct schema_registry.context, or else stop the workers, empty the table record_schemas, and rebuild the metrics",
			v.name.Name, topic, v.checked.Context, lib.registry.Context())
	case v.first == nil || v.checked != nil:
		return answer, nil
	case answer.Text == nil && slices.Contains([]string{"", v.first.Context}, lib.registry.Context()), answer.Context == v.first.Context:
		return renew(*v.first, answer.Text), nil
	}
	return answer, nil
}

// renew checks an answer that came from the right context. Its schema stays, as the registry may have lost or reused the id since.
func renew(stored schema.Answer, now *schema.Text) schema.Answer {
	text := *stored.Text
	if now != nil {
		text.Encryption = now.Encryption
	}
	if now != nil && text.Type == schema.JSON {
		text.References = now.References
	}
	stored.Text, stored.Unchecked = &text, false
	return stored
}

// check is ask for a name whose unchecked answer will do, so that old records can be read again with no Schema Registry.
func (lib *library) check(ctx context.Context, topic string, v *verdict) (schema.Answer, error) {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	answer, err := lib.ask(ctx, topic, v)
	if err != nil && !retry.Refused(err) {
		return schema.Answer{}, nil
	}
	return answer, err
}
