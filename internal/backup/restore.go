package backup

import "time"

// Request is what a restore is asked to do.
type Request struct {
	From  Place
	Plain *Plain // nil for a backup that headcount made
	// MayForget is the operator's word that erasures since the backup may be missed.
	MayForget bool
	Today     uint16 // for rollups
}

// Plain describes a backup that BACKUP DATABASE made. Its checkpoints may be ahead of its rows.
type Plain struct {
	Database string // its name in the backup
	// LogStarts has the first offset that Kafka holds, by a source's name and partition.
	LogStarts map[string]map[int32]int64
}

// Restored is what a restore has to tell.
type Restored struct {
	// CountedUntil is the time of the backup's last checkpoint, so the backup is no older. It is zero if there is none.
	CountedUntil time.Time
	// Carried is how many erasures the backup lacked, and were taken from the old database.
	Carried int
}
