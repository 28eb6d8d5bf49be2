package registry

import (
	"slices"

	"github.com/headcount/headcount/sinks"
)

// MaxCuts is how many cuts a position has room for.
const MaxCuts = 1<<11 - 1

// Source is one log, whatever its topic is called now.
type Source struct {
	ID      uint64 `json:"id,string"`
	TopicID string `json:"topic_id"`
	Cuts    []Cut  `json:"cuts,omitempty"`
	// Partitions is how many it had when it was first read.
	Partitions int `json:"partitions"`
	// IDCameLater says that it was first read with no topic id, so a broker that is not upgraded yet may give none.
	IDCameLater bool `json:"id_came_later,omitempty"`
}

// Cut says that a partition's offsets from At on were used again, for other records.
type Cut struct {
	Partition int32 `json:"partition"` // -1 for all
	At        int64 `json:"at"`
}

func (c Cut) applies(partition int32) bool { return c.Partition == partition || c.Partition < 0 }

// CutOf returns the number of the last cut before a position.
func CutOf(position int64) uint16 { return uint16(position >> sinks.OffsetBits) }

// Position puts the number of the offset's last cut above it, so that positions only grow
// even where offsets start again.
func (s *Source) Position(partition int32, offset int64) int64 {
	for era := len(s.Cuts); era > 0; era-- {
		if cut := s.Cuts[era-1]; cut.applies(partition) && offset >= cut.At {
			return int64(era)<<sinks.OffsetBits | offset
		}
	}
	return offset
}

// WholeFrom returns the position from which a partition that starts at an offset has lost no record, to expiry or to a cut.
func (s *Source) WholeFrom(partition int32, start int64) int64 {
	for _, cut := range slices.Backward(s.Cuts) {
		if cut.applies(partition) {
			return s.Position(partition, max(start, cut.At))
		}
	}
	return start
}

// Resume returns the offset to read after a checkpoint, and the leader epoch before it, or -1.
func (s *Source) Resume(c sinks.Checkpoint) (offset int64, leaderEpoch int32) {
	offset, leaderEpoch = c.Position&sinks.OffsetMask, c.LeaderEpoch
	for _, cut := range s.Cuts[min(int(c.Position>>sinks.OffsetBits), len(s.Cuts)):] {
		if cut.applies(c.Partition) && cut.At <= offset {
			offset, leaderEpoch = cut.At, -1
		}
	}
	if c.TopicID != s.TopicID {
		leaderEpoch = -1
	}
	return offset, leaderEpoch
}
