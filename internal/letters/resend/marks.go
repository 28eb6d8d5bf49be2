package resend

import "fmt"

// Mark is what a revision remembers of a record, as the copies that may follow are judged by it.
// Like a running total it follows from the log, so all writers agree on it.
type Mark struct {
	Metric uint64 // the revision's id
	// Letter and Part are the original's, or Part is Refused.
	Letter Letter
	Part   string

	// The record: the copy that won, or the original itself.
	Source    uint64
	Partition int32
	Position  int64
}

// Refused is the Part of a Mark which says that the revision could read the original, and yet a limit kept it from counting that.
const Refused = "refused"

// PartOf returns the Part for one of a copy's events, by its place in the record.
func (o *Original) PartOf(event uint16) string {
	if event <= 1 {
		return o.Part
	}
	return fmt.Sprintf("%s/%d", o.Part, event)
}
