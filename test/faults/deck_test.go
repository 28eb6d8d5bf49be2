package faults

import "math/rand/v2"

// fault is one kind. Those of a track take turns, while the tracks overlap.
type fault struct {
	name   string
	track  string
	rate   float64 // in each cycle. A cycle waits for its slowest fault, so those that take minutes are rare.
	inject func(*round, turn) error
}

var kinds = []fault{
	{"worker killed", "workers", 1, (*round).killWorker},
	{"worker frozen", "workers", 1. / 2, (*round).freezeWorker},
	{"worker joined", "workers", 1, (*round).addWorker},
	{"worker left", "workers", 1, (*round).removeWorker},
	{"acknowledgement lost", "workers", 2, (*round).loseAck},
	{"database made again", "workers", 1. / 16, (*round).remakeDatabase},
	{"backup restored", "workers", 1. / 8, (*round).restoreBackup},
	{"rollups raced and killed", "rollups", 1. / 4, (*round).raceRollups},
	{"days closed and sealed", "rollups", 1. / 16, (*round).sealDays},
	{"metrics updated", "updates", 1. / 8, (*round).updateMetrics},
	{"users erased", "erasures", 1. / 8, (*round).eraseUsers},
	{"second group", "rival", 1. / 4, (*round).runSecondGroup},
	{"partition added", "kafka", 1. / 2, (*round).addPartition},
	{"leader moved", "kafka", 2, (*round).moveLeader},
	{"broker restarted", "kafka", 1. / 4, (*round).restartBroker},
	{"transaction aborted", "kafka", 2, (*round).abortTransaction},
	{"ClickHouse killed", "clickhouse", 2, (*round).killClickHouse},
}

// turn is one injection: its kind, how many of that kind came before, and its own source of chance.
type turn struct {
	*rand.Rand
	kind fault
	nth  int
}

// tally is how many faults of each kind have been dealt.
type tally map[string]int

// deal returns a cycle's faults, up to a limit. No kind comes twice before each has had its chance, so the shortest round has them all.
func (dealt tally) deal(cycle, limit int, random *rand.Rand) (deck []turn) {
	for more := true; more; {
		more = false
		for _, i := range random.Perm(len(kinds)) {
			kind := kinds[i]
			due := float64(dealt[kind.name]) < kind.rate*float64(cycle+1)
			if due && len(deck) < limit {
				deck = append(deck, turn{rand.New(rand.NewPCG(random.Uint64(), 0)), kind, dealt[kind.name]})
				dealt[kind.name]++
				more = true
			}
		}
	}
	return deck
}
