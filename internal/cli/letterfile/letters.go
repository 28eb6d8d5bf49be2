// Package letterfile writes dead letters as a file of events, and reads the corrected file back as records.
//
// A line is the rejected event, with one more field that says where it came from. So it is corrected like any other.
// A record that is no JSON object is in that field too, as text.
package letterfile

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/headcount/headcount/internal/cli/producer"
	"github.com/headcount/headcount/internal/letters/resend"
	"github.com/headcount/headcount/internal/metric"
)

const originField = "_dead_letter"

// origin is the value of that field.
type origin struct {
	Reason    string         `json:"reason"`
	Text      *blob          `json:"text,omitempty"`
	Metrics   []string       `json:"metrics"`
	Topic     string         `json:"topic"`
	Partition int32          `json:"partition"`
	Offset    int64          `json:"offset"`
	Time      time.Time      `json:"time"`
	Key       blob           `json:"key,omitempty"`
	Headers   []header       `json:"headers,omitempty"`
	Frame     []byte         `json:"frame,omitempty"`
	Letter    *resend.Letter `json:"letter"`
	Original  *sealed        `json:"original,omitempty"`
}

type header struct {
	Name  blob `json:"name"`
	Value blob `json:"value"`
}

// blob is bytes that are a JSON string if they can be, and else {"$base64": …}.
type blob string

type encodedBlob struct {
	Bytes []byte `json:"$base64"`
}

func (b blob) MarshalJSON() ([]byte, error) {
	if utf8.ValidString(string(b)) {
		return marshal(string(b))
	}
	return marshal(encodedBlob{[]byte(b)})
}

func (b *blob) UnmarshalJSON(text []byte) error {
	if !bytes.HasPrefix(text, []byte("{")) {
		return json.Unmarshal(text, (*string)(b))
	}
	var encoded encodedBlob
	err := json.Unmarshal(text, &encoded)
	*b = blob(encoded.Bytes)
	return err
}

// marshal leaves <, > and & as they are, so that a search of the file finds them.
func marshal(value any) ([]byte, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return bytes.TrimSpace(text.Bytes()), err
}

// line puts the origin before the event's own fields.
func line(from origin, payload string) ([]byte, error) {
	var event bytes.Buffer
	if json.Compact(&event, []byte(payload)) != nil || event.Bytes()[0] != '{' || !utf8.ValidString(payload) || isLetter(event.Bytes()) {
		from.Text = new(blob(payload))
		event = *bytes.NewBufferString("{}")
	}
	original := from.Original
	from.Original = nil
	fields, err := marshal(&from)
	if err != nil {
		return nil, err
	}
	text := append(make([]byte, 0, len(fields)+3*len(payload)+200), `{"`+originField+`":`...)
	text = append(text, fields[:len(fields)-1]...)
	if original != nil { // it is most of the line, and base64 needs no search for what to escape
		text = append(original.appendText(append(text, `,"original":"`...)), '"')
	}
	text = append(text, '}')
	if event.Len() > len("{}") {
		text = append(text, ',')
	}
	return append(text, event.Bytes()[1:]...), nil
}

// isLetter first looks for the bare name, as a search that begins with a quote stops at every string of every event.
func isLetter(value []byte) bool {
	return bytes.Contains(value, []byte(originField)) && bytes.Contains(value, []byte(`"`+originField+`"`))
}

// Line is what a line of any file says to publish. Only that of a dead letter has a topic.
type Line struct {
	producer.Record
	// Raw says that the value is sent as it stands. Any other is an event in JSON, which the topic's format may be made of.
	Raw bool
	// Frame named the schema of a dead letter's record.
	Frame []byte
	// Original is what a dead letter's copy stands for. Carry adds it to the record.
	Original *resend.Original
}

// ownTimes marks the events of a file, which may be years older than their records. A dead letter's copy has the headers of
// its original instead, so that both are judged alike. The header has content, as some of Kafka's tools take none for null.
var ownTimes = []producer.Header{{Key: metric.OwnTimesHeader, Value: []byte("1")}}

// Parse also takes {"$base64": …}, for a record of those bytes.
func Parse(value []byte) (Line, error) {
	plain := Line{Record: producer.Record{Value: value, Headers: ownTimes}}
	if rest, _ := bytes.CutPrefix(value, []byte("{")); bytes.HasPrefix(bytes.TrimSpace(rest), []byte(`"$base64"`)) {
		var raw blob
		err := raw.UnmarshalJSON(value)
		plain.Value, plain.Raw = []byte(raw), true
		return plain, err
	}
	if !isLetter(value) {
		return plain, nil
	}
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(value, &fields); err != nil {
		return Line{}, fmt.Errorf("this dead letter is no longer a JSON object: %w", err)
	}
	if fields[originField] == nil {
		return plain, nil
	}
	var from origin
	if err := json.Unmarshal(fields[originField], &from); err != nil {
		return Line{}, fmt.Errorf("%s: %w", originField, err)
	}
	delete(fields, originField)
	switch {
	case from.Letter == nil || from.Letter.Partition < 0 || len(from.Metrics) == 0 || from.Time.IsZero():
		return Line{}, errors.New(originField + " must keep its letter, metrics and time")
	case from.Text != nil && len(fields) > 0:
		return Line{}, errors.New("this dead letter has both fields of its own and " + originField + ".text; keep one of them")
	case from.Text != nil:
		return from.record([]byte(*from.Text))
	}
	event, err := marshal(fields)
	if err != nil {
		return Line{}, err
	}
	return from.record(event)
}

func (from origin) record(value []byte) (Line, error) {
	r := Line{Record: producer.Record{Topic: from.Topic, Value: value}, Raw: from.Text != nil && !json.Valid(value), Frame: from.Frame,
		Original: cmp.Or((*resend.Original)(from.Original), &resend.Original{Letter: *from.Letter})}
	if r.Raw {
		r.Value = slices.Concat(from.Frame, value)
	}
	if from.Key != "" {
		r.Key = []byte(from.Key)
	}
	for _, h := range from.Headers {
		r.Headers = append(r.Headers, producer.Header{Key: string(h.Name), Value: []byte(h.Value)})
	}
	mark, err := marshal(resend.Header{Letter: *from.Letter, Metrics: from.Metrics, Time: from.Time.UnixMilli()})
	r.Headers = append(r.Headers, producer.Header{Key: resend.HeaderName, Value: mark})
	return r, err
}
