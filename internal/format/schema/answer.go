package schema

import (
	"slices"

	"github.com/google/uuid"
)

// Era is a source from one cut to the next. A topic that is made again may come with a new Schema Registry, whose ids start over.
type Era struct {
	Source uint64
	Cut    uint16
}

// Answer is what the Schema Registry said of an id or a GUID. It is stored before it is used, so that a replay cannot decide otherwise.
type Answer struct {
	ID   uint32
	GUID uuid.UUID
	Text *Text // nil if it had no such schema
	// Context is the part of the registry that had the id. See DefaultContext.
	Context string
	// Unchecked is true of an answer from before version 3 of the reader, for which nobody asked about contexts or encryption.
	Unchecked bool

	// It may have one later. So that answer holds only for the records that a partition had by then, and for the revisions that asked.
	Partition int32
	Before    int64
	Metrics   []uint64
}

// DefaultContext is where a Schema Registry keeps the schemas for which no context was named. Each context counts its own ids.
const DefaultContext = "."

// Name is what was asked.
func (a *Answer) Name() Name { return Name{a.ID, a.GUID} }

// Denies reports whether the answer has a revision reject a record.
func (a *Answer) Denies(metric uint64, partition int32, position int64) bool {
	return a.Partition == partition && position < a.Before && slices.Contains(a.Metrics, metric)
}
