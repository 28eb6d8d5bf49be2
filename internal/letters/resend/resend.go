// Package resend has the headers that mark a record as the corrected copy of a dead letter, and that carry its original.
package resend

import (
	"encoding/json"
	"errors"
	"fmt"
)

// HeaderName is the name of the Kafka header.
const HeaderName = "headcount-resend"

// Header is that header's value, as JSON. Stored trails have hashes of how fmt prints it, so its fields must stay as they are.
type Header struct {
	Letter Letter `json:"letter"`
	// Metrics are those that rejected the original. The others have had their turn, and ignore the copy.
	Metrics []string `json:"metrics"`
	// Time is the original's Kafka time, in milliseconds. An event with no time of its own takes it.
	Time int64 `json:"time"`
}

var errHeader = errors.New("the header " + HeaderName + " is not as `headcount send` writes it")

// Parse reads the header's value.
func Parse(value []byte) (*Header, error) {
	h := new(Header)
	if json.Unmarshal(value, h) != nil || len(h.Metrics) == 0 {
		return nil, errHeader
	}
	return h, nil
}

// Letter names a dead letter, as the view's column of that name does.
type Letter struct {
	Source    uint64
	Partition int32
	Position  int64
	Event     uint16 // its place in a record that has several, or 0
}

// Name is the letter as the view spells it.
func (l Letter) Name() string {
	text, _ := l.MarshalText() // which never fails
	return string(text)
}

// MarshalText is part of encoding.TextMarshaler.
func (l Letter) MarshalText() ([]byte, error) {
	text := fmt.Appendf(nil, "%d/%d/%d", l.Source, l.Partition, l.Position)
	if l.Event > 0 {
		text = fmt.Appendf(text, "/%d", l.Event)
	}
	return text, nil
}

// UnmarshalText is part of encoding.TextUnmarshaler.
func (l *Letter) UnmarshalText(text []byte) error {
	if _, err := fmt.Sscanf(string(text)+"/0", "%d/%d/%d/%d", &l.Source, &l.Partition, &l.Position, &l.Event); err != nil {
		return errors.New("letter must stay as the export gave it")
	}
	return nil
}

// Mark is what a revision remembers of a record, as the copies that may follow are judged by it.
// Like a running total it follows from the log, so all writers agree on it.
type Mark struct {
	Metric uint64 // the revision's id
	// Letter and Part are the original's.
	Letter Letter
	Part   string

	// The place of the copy that won.
	Source    uint64
	Partition int32
	Position  int64
}

// PartOf returns the Part for one of a copy's events, by its place in the record.
func (o *Original) PartOf(event uint16) string {
	if event <= 1 {
		return o.Part
	}
	return fmt.Sprintf("%s/%d", o.Part, event)
}
