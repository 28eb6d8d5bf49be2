package redismove

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"

	"github.com/headcount/headcount/internal/kinds/kind"
	"github.com/headcount/headcount/internal/kinds/zset"
	"github.com/headcount/headcount/sinks"
)

// signer tells which server an imported sorted set came from, so that no other replaces its scores.
//
// The scores are partition 0 of their source. A signature is a total of 0, as of the same moment, in the partition whose
// number is the hash of something that the server is known by. So it changes no figure, and is kept for just as long as the scores.
type signer struct {
	identities []int32
	address    int32
}

// anyServer is signed by all, to tell their sets from those that were imported before there were signatures.
var anyServer = partitionOf("any server")

func partitionOf(knownBy string) int32 {
	hash := sha256.Sum256([]byte(knownBy))
	return max(1, int32(binary.BigEndian.Uint32(hash[:])>>1))
}

func newSigner(ctx context.Context, s *server) (signer, error) {
	identities, err := s.identities(ctx)
	made := signer{address: partitionOf(s.address())}
	for _, identity := range identities {
		made.identities = append(made.identities, partitionOf(identity))
	}
	return made, err
}

func (s signer) partitions() []int32 {
	return append([]int32{anyServer, s.address}, s.identities...)
}

func (s signer) sign(set sortedSet, asOf int64) (signatures []sinks.Change) {
	for _, partition := range s.partitions() {
		signatures = append(signatures, set.change(partition, map[string]int64{"": 0}, asOf))
	}
	return signatures
}

// storedSet is what earlier imports of a sorted set have left.
type storedSet struct {
	scores map[string]int64 // with the total, under ""
	asOf   int64
	signed map[int32]int64 // the latest moment of each signature
}

// signedBy goes by the latest import alone.
func (s storedSet) signedBy(partition int32) bool { return s.signed[partition] >= s.asOf }

func (in *importer) readStored(ctx context.Context, set sortedSet) (storedSet, error) {
	stored := storedSet{scores: map[string]int64{}, signed: map[int32]int64{}}
	if !set.again {
		return stored, nil
	}
	days, latest := map[int32][]uint16{}, map[string]int64{}
	for _, partition := range append(in.signer.partitions(), 0) {
		days[partition] = []uint16{uint16(set.day)}
	}
	wanted := sinks.Totals{Table: zset.Scores.Table, Revision: set.stream.Metric, Source: set.stream.Source, Days: days}
	err := in.db.ReadTotals(ctx, wanted, func(partition int32, total kind.TotalRow) {
		row := total.Running()
		switch {
		case partition != 0:
			stored.signed[partition] = max(stored.signed[partition], row.Position)
		case row.Position >= latest[row.Key]:
			stored.scores[row.Key], latest[row.Key] = row.Score, row.Position
			stored.asOf = max(stored.asOf, row.Position)
		}
	})
	return stored, err
}

// mayReplace reports whether the stored scores are known to be this server's own, or the user has said whose they are.
func (in *importer) mayReplace(set sortedSet, stored storedSet) bool {
	return !set.again || in.Source != "" || in.Replace || slices.ContainsFunc(in.signer.identities, stored.signedBy)
}

// checkReplacing takes the scores that would be written. A restart leaves a single server nothing to be known by,
// so it passes only with the very same scores, and not if they are known to have come from another address.
func (in *importer) checkReplacing(set sortedSet, stored storedSet, scores map[string]int64) error {
	fromElsewhere := stored.signedBy(anyServer) && !stored.signedBy(in.signer.address)
	if in.mayReplace(set, stored) || maps.Equal(scores, stored.scores) && !fromElsewhere {
		return nil
	}
	return fmt.Errorf("%q was imported before, and this server is not known to be the one that it came from; "+
		"if it is another, give --source NAME to add its scores; if it is the same, as after a restart, give --replace", set.redisKey)
}
