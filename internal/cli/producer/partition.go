package producer

import "github.com/twmb/franz-go/pkg/kgo"

// anyPartition leaves the choice to the record's key.
const anyPartition = -1

// partitioner keeps the partition that a record names. It places the others as franz-go does by default.
type partitioner struct{ kgo.TopicBackupPartitioner }

func (partitioner) ForTopic(topic string) kgo.TopicPartitioner {
	const keylessBytes = 64 << 10 // that go to one partition before the next
	usual := kgo.UniformBytesPartitioner(keylessBytes, true, true, nil)
	return partitioner{usual.ForTopic(topic).(kgo.TopicBackupPartitioner)}
}

func (p partitioner) RequiresConsistency(r *kgo.Record) bool {
	return r.Partition != anyPartition || p.TopicBackupPartitioner.RequiresConsistency(r)
}

func (p partitioner) PartitionByBackup(r *kgo.Record, partitions int, backups kgo.TopicBackupIter) int {
	if r.Partition != anyPartition {
		return int(r.Partition) % partitions
	}
	return p.TopicBackupPartitioner.PartitionByBackup(r, partitions, backups)
}
