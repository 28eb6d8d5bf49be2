package kafkaconn

// Owner returns which of some members reads a partition of the nth topic, in the order of their names.
// It does not depend on how many partitions there are, so members agree even while some are being added.
func Owner(topic int, partition int32, members int) int { return (topic + int(partition)) % members }
