package protobuf

import (
	"encoding/binary"
	"fmt"
	"slices"
)

// AppendIndexes is the inverse of Indexed, for the message that Named finds.
func (f *File) AppendIndexes(dst []byte, name string) ([]byte, error) {
	wanted, err := f.Named(name)
	if err != nil {
		return nil, err
	}
	indexes := indexesOf(wanted.(*message), f.top)
	switch {
	case indexes == nil:
		return nil, fmt.Errorf("the message %q is not the schema's own, but imported", name)
	case slices.Equal(indexes, []int{0}):
		return append(dst, 0), nil
	}
	dst = binary.AppendVarint(dst, int64(len(indexes)))
	for _, index := range indexes {
		dst = binary.AppendVarint(dst, int64(index))
	}
	return dst, nil
}

func indexesOf(wanted *message, among []*message) []int {
	for i, m := range among {
		if m == wanted {
			return []int{i}
		}
		if inner := indexesOf(wanted, m.nested); inner != nil {
			return append([]int{i}, inner...)
		}
	}
	return nil
}
