package pipeline

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/headcount/headcount/ingest"
	"github.com/headcount/headcount/internal/format"
	"github.com/headcount/headcount/internal/format/schema"
	"github.com/headcount/headcount/internal/registry"
	"github.com/headcount/headcount/internal/retry"
)

// naming is how a record names its schema.
type naming struct {
	era           schema.Era
	position      int64
	value, header []byte
}

func (l *Lane) namingOf(r *ingest.Record) naming {
	position := l.Source.Position(l.At.Index, r.Offset)
	return naming{schema.Era{Source: l.Source.ID, Cut: registry.CutOf(position)}, position, r.Value, schema.Header(r.Headers)}
}

// seenBy leaves out the header for the former edition, which knows of none.
func (n naming) seenBy(edition format.Edition) naming {
	if edition == format.Former {
		n.header = nil
	}
	return n
}

// verdictOn returns nil if the record names no schema.
func (lib *library) verdictOn(n naming) *verdict {
	name, named := schema.NameOf(n.value, n.header)
	if !named {
		return nil
	}
	return lib.find(schemaName{n.era, name})
}

// standing is where a stream is with a record's schema.
type standing uint8

const (
	unnamed standing = iota // it sees none
	known
	denied
	unasked
)

func (l *Lane) standingOf(m *registry.Counted, n naming) (standing, *verdict) {
	if !m.SchemaRegistry {
		return unnamed, nil
	}
	edition := m.Reader.Edition()
	switch v := l.library.verdictOn(n.seenBy(edition)); {
	case v == nil:
		return unnamed, nil
	case v.denies(m.ID, l.At.Index, n.position):
		return denied, v
	case v.serves(edition):
		return known, v
	default:
		return unasked, v
	}
}

// hints have room for the schema of a record whose editions go by different names, so that it costs no allocation.
type hints struct {
	ingest.Hints
	pair schema.Registered
}

// findSchema puts a record's schema into some hints. Unless that is settled, LearnSchemas must come first.
func (l *Lane) findSchema(r *ingest.Record, into *hints) (settled bool) {
	n := l.namingOf(r)
	into.Schema, into.UnknownTo, into.pair = nil, into.UnknownTo[:0], schema.Registered{}
	if n.header == nil {
		v := l.library.verdictOn(n)
		switch {
		case v == nil:
			return true
		case v.plain: // the usual case
			into.Schema = &v.Registered
			return true
		}
		into.pair = v.Registered
	}
	for i, s := range l.Streams {
		switch standing, v := l.standingOf(s.Metric, n); {
		case standing == denied:
			into.UnknownTo = append(into.UnknownTo, i)
		case standing == unasked, standing == known && v.fault(s.Metric, n) != nil:
			return false
		case standing == known && s.Metric.Reader.Edition() == format.Former:
			into.pair.Former = v.Former
		case standing == known:
			into.pair.Latest = v.Latest
		}
	}
	into.Schema = &into.pair
	return true
}

// reading is a revision's use of one of a schema's messages.
type reading struct {
	metric  uint64
	message format.Schema
}

// fault says why a metric must not go past a record. An older revision always may, or no update could end the fault.
func (v *verdict) fault(m *registry.Counted, n naming) error {
	switch edition := m.Reader.Edition(); {
	case m.Superseded || v.plain:
		return nil
	case edition == format.Former && v.misled():
		return fmt.Errorf("schema %v was taken from the default context, but the topic's is that of %q; "+
			"run `headcount metric update %s`", v.name.Name, v.checked.Context, m.Name)
	case !v.Latest.Encrypts():
		return nil
	default:
		message, _, _ := v.Latest.Open(n.value, n.seenBy(edition).header) // the decoder rejects a record that names none
		return v.encryptedFor(m, message)
	}
}

func (v *verdict) encryptedFor(m *registry.Counted, message format.Schema) error {
	err, checked := v.faults[reading{m.ID, message}]
	if checked {
		return err
	}
	if err = v.Latest.CheckPlain(message, m.ValuePaths()); err != nil {
		err = fmt.Errorf("%w, and headcount cannot decrypt; have the metric read only what is not encrypted and run "+
			"`headcount metric update %s`, or turn it off, or count a topic of decrypted events", err, m.Name)
	}
	v.faults[reading{m.ID, message}] = err
	return err
}

// question is a name that some of a lane's streams have no answer for.
type question struct {
	*verdict
	lacking []uint64 // the revisions that cannot do without one
}

// questions lists those that the records of one era raise.
func (l *Lane) questions(era schema.Era, records []ingest.Record) (all []question, names []schema.Name) {
	for i := range records {
		n := l.namingOf(&records[i])
		for _, s := range l.Streams {
			standing, v := l.standingOf(s.Metric, n)
			if standing != unasked || n.era != era {
				continue
			}
			if !slices.Contains(names, v.name.Name) {
				all, names = append(all, question{verdict: v}), append(names, v.name.Name)
			}
			q := &all[slices.Index(names, v.name.Name)]
			canWait := v.checked == nil && v.In(s.Metric.Reader.Edition()) != nil
			if !canWait && !slices.Contains(q.lacking, s.Metric.ID) {
				q.lacking = append(q.lacking, s.Metric.ID)
			}
		}
	}
	return all, names
}

// Faults says why some revisions cannot go on, by their ids. As an error it ends a session.
type Faults map[uint64]error

func (f Faults) Error() string {
	var lines []string
	for _, fault := range f {
		lines = append(lines, fault.Error())
	}
	slices.Sort(lines)
	return strings.Join(lines, "\n")
}

// LearnSchemas settles the schemas of a chunk together, so that stray bytes do not cost an insert each.
// It asks the Schema Registry only what nobody has asked before, and goes by an answer only once that is stored.
// "No such id" is stored too, for the records that the partition had by then, so that it does not hold for good.
// If an id is registered in the moment that two rivals ask for it, they can still disagree.
// It refuses to go on if a metric must not read the first record.
func (l *Lane) LearnSchemas(ctx context.Context, records []ingest.Record) error {
	lib, first := l.library, l.namingOf(&records[0])
	if lib.verdicts == nil || len(lib.verdicts) > mostSchemas {
		lib.verdicts, lib.last = map[schemaName]*verdict{}, nil
	}
	_, names := l.questions(first.era, records)
	if err := lib.load(ctx, first.era, names); err != nil {
		return err
	}
	questions, names := l.questions(first.era, records)
	answers, err := l.answer(ctx, questions, max(l.End, records[len(records)-1].Offset+1))
	if err != nil {
		return err
	}
	if err := lib.store.WriteAnswers(ctx, first.era, answers); err != nil {
		return err
	}
	if err := lib.load(ctx, first.era, names); err != nil {
		return err
	}
	for _, name := range names {
		v := lib.find(schemaName{first.era, name})
		v.excused = v.checked == nil
	}
	return l.refuseFaults(first)
}

// answer takes an offset that the partition had reached before the Schema Registry was asked.
func (l *Lane) answer(ctx context.Context, questions []question, end int64) (answers []schema.Answer, _ error) {
	for _, q := range questions {
		ask := l.library.ask
		if q.lacking == nil {
			ask = l.library.check
		}
		answer, err := ask(ctx, l.At.Topic, q.verdict)
		switch {
		case err != nil:
			return nil, err
		case answer.Text != nil:
			answers = append(answers, answer)
		case q.lacking != nil:
			answer.Partition, answer.Before, answer.Metrics = l.At.Index, l.Source.Position(l.At.Index, end), q.lacking
			answers = append(answers, answer)
		}
	}
	return answers, nil
}

func (l *Lane) refuseFaults(n naming) error {
	found := Faults{}
	for _, s := range l.Streams {
		if standing, v := l.standingOf(s.Metric, n); standing == known && v.fault(s.Metric, n) != nil {
			found[s.Metric.ID] = fmt.Errorf("metric %q is not counted, as %w", s.Metric.Name, v.fault(s.Metric, n))
		}
	}
	if len(found) == 0 {
		return nil
	}
	return retry.Refuse("%w", found)
}
