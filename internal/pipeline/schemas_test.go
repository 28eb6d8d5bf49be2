package pipeline

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/headcount/headcount/internal/format/schema"
	"github.com/headcount/headcount/internal/retry"
	"github.com/headcount/headcount/sinks"
)

const (
	framedLike = "\x00\x00\x00\x00\x07\x08like\x02a"
	likeSchema = `{"type":"record","name":"E","fields":[{"name":"type","type":"string"},
		{"name":"item","type":"string","confluent:tags":["A"]}]}`
)

// schemas is a Schema Registry that has the same schema under every id, or none, and the store of its answers.
type schemas struct {
	text       *schema.Text
	asked      int
	stored     []schema.Answer
	unwritable error
}

func (s *schemas) Context() string { return "" }

func (s *schemas) Find(_ context.Context, _ string, name schema.Name) (schema.Answer, error) {
	s.asked++
	return schema.Answer{ID: name.ID, GUID: name.GUID, Text: s.text, Context: schema.DefaultContext}, nil
}

func (s *schemas) Answers(context.Context, schema.Era, []uint32) ([]schema.Answer, error) {
	return s.stored, nil
}

func (s *schemas) WriteAnswers(_ context.Context, _ schema.Era, answers []schema.Answer) error {
	if s.unwritable == nil {
		s.stored = append(s.stored, answers...)
	}
	return s.unwritable
}

func (s *schemas) rig(t *testing.T, superseded bool) *rig {
	likes := revisions(t, settings{"schema_registry.url": "http://registry.invalid"}, "likes")[0]
	likes.Superseded = superseded
	return newRig(t, Setup{Answers: s, SchemaRegistry: s}, likes)
}

func avro() *schema.Text { return &schema.Text{Type: schema.Avro, Source: likeSchema} }

func TestASchemaIsAskedForOnceAndAReplayNeedsNoRegistry(t *testing.T) {
	s, log := &schemas{text: avro()}, records(framedLike, like(1), framedLike)
	equal(t, s.rig(t, false).count(log...), sinks.Tally{Counted: 3})
	s.text = nil
	equal(t, s.rig(t, false).count(log...), sinks.Tally{Counted: 3})
	equal(t, s.asked, 1)
}

func TestAnAnswerIsNotUsedUntilItIsStored(t *testing.T) {
	s := &schemas{text: avro(), unwritable: errors.New("down")}
	r := s.rig(t, false)
	equal(t, r.try(records(framedLike)...), s.unwritable)
	s.text, s.unwritable = nil, nil
	equal(t, r.count(records(framedLike)...), sinks.Tally{Rejected: 1})
}

func TestAnUnknownIDStaysSoOnlyForTheRecordsThatThereWere(t *testing.T) {
	s, log := new(schemas), slices.Repeat(records(framedLike), 3)
	r := s.rig(t, false)
	equal(t, r.count(log[:2]...), sinks.Tally{Rejected: 2})
	s.text = avro()
	want := sinks.Tally{Counted: 1, Rejected: 2}
	equal(t, r.count(log[2]), want)
	equal(t, s.rig(t, false).count(log...), want)
	equal(t, s.asked, 2)
}

func TestASchemaThatAHeaderNamesCostsNoAllocation(t *testing.T) {
	log := records(framedLike[schema.FrameBytes:])
	log[0].AddHeader(schema.HeaderName, []byte("\x01sixteen bytes id"))
	r := (&schemas{text: avro()}).rig(t, false)
	equal(t, r.count(log...), sinks.Tally{Counted: 1})
	equal(t, testing.AllocsPerRun(10, func() { r.lane.findSchema(&log[0], &r.lane.hints) }), 0)
}

func TestOnlyTheLatestRevisionWaitsAtCiphertext(t *testing.T) {
	s := &schemas{text: avro()}
	s.text.Encryption = &schema.Encryption{Tags: []string{"A"}}
	r := s.rig(t, false)
	err := r.try(records(like(1), framedLike)...)
	faults, _ := errors.AsType[Faults](err)
	if !retry.Refused(err) || faults[1] == nil || !strings.Contains(err.Error(), "headcount metric update likes") {
		t.Errorf("got %v", err)
	}
	equal(t, r.lane.Next.Offset, 1)
	equal(t, s.rig(t, true).count(records(framedLike)...), sinks.Tally{Rejected: 1})
}
