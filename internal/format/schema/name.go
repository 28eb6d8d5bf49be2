package schema

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/google/uuid"

	"github.com/headcount/headcount/internal/format/wire"
)

// Name is how a record names a schema of a Schema Registry: by its GUID, or else by its id.
type Name struct {
	ID   uint32
	GUID uuid.UUID
}

// IsGUID says which of the two it is.
func (n Name) IsGUID() bool { return n.GUID != uuid.Nil }

func (n Name) String() string {
	if n.IsGUID() {
		return n.GUID.String()
	}
	return fmt.Sprint(n.ID)
}

// Key is the number under which the answers about a name are stored. Several names may share one.
func (n Name) Key() uint32 { return n.ID ^ binary.BigEndian.Uint32(n.GUID[:]) }

// ErrUnknown is why a record is rejected whose schema the Schema Registry does not have.
func ErrUnknown(n Name) error {
	if n.IsGUID() {
		return fmt.Errorf("the Schema Registry has no schema with the GUID %v", n)
	}
	return fmt.Errorf("the Schema Registry has no schema with the id %v", n)
}

// FrameBytes is the length of what Confluent's serializers put first in a record: a zero, and the schema's id.
const FrameBytes = 5

// ID returns the id in a record's frame, if it has one.
func ID(record []byte) (id uint32, framed bool) {
	if len(record) < FrameBytes || record[0] != 0 {
		return 0, false
	}
	return binary.BigEndian.Uint32(record[1:]), true
}

// HeaderName is the header that may have a record's frame instead. There it may also be a one, and the schema's GUID.
const HeaderName = "__value_schema_id"

const guidFrameBytes = 1 + len(uuid.Nil)

// ErrHeader is why a record is rejected whose header is neither.
var ErrHeader = errors.New("the header " + HeaderName + " has neither the id nor the GUID of a schema")

// Header returns the content of that header, or nil. Of several the last wins, as in Confluent's Java deserializers.
func Header(headers []byte) (found []byte) {
	if len(headers) <= len(HeaderName) {
		return nil
	}
	for name, content := range wire.Headers(headers) {
		if string(name) == HeaderName {
			found = content
		}
	}
	if len(found) == 0 {
		return nil
	}
	return found
}

// NameOf returns the schema that a record names, if any. A header, unless nil, wins over what the value starts with.
func NameOf(value, header []byte) (_ Name, named bool) {
	if header == nil {
		id, framed := ID(value)
		return Name{ID: id}, framed
	}
	if len(header) >= guidFrameBytes && header[0] == 1 {
		name := Name{GUID: uuid.UUID(header[1:])}
		return name, name.IsGUID()
	}
	return NameOf(header, nil)
}
