package erasure

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"strconv"

	"github.com/dchest/siphash"
)

// Key is a key of SipHash, which ClickHouse has too, as sipHash64Keyed.
type Key [2]uint64

// Hash is the same in Go and in SQL.
func (k Key) Hash(text []byte) uint64 { return siphash.Hash(k[0], k[1], text) }

// Keys has one for each use, so that a hash of one use says nothing about another's.
type Keys struct {
	Erased, Token, Alias Key
	// Fingerprint tells two secrets apart.
	Fingerprint string
}

// NewKeys derives them from id_secret, or from the secret that the database keeps.
func NewKeys(secret string) *Keys {
	derive := func(use string) [sha256.Size]byte { return sha256.Sum256([]byte("headcount " + use + "\x00" + secret)) }
	key := func(use string) Key {
		sum := derive(use)
		return Key{binary.BigEndian.Uint64(sum[:]), binary.BigEndian.Uint64(sum[8:])}
	}
	fingerprint := derive("fingerprint")
	return &Keys{key("erased"), key("token"), key("alias"), hex.EncodeToString(fingerprint[:8])}
}

// AppendAlias appends what the audit keeps of an id under audit.ids: hashed. It is spelled as a UUID, so it is packed like one.
func (k *Keys) AppendAlias(to, id []byte) []byte {
	var raw [16]byte
	high, low := siphash.Hash128(k.Alias[0], k.Alias[1], id)
	binary.BigEndian.PutUint64(raw[:], high)
	binary.BigEndian.PutUint64(raw[8:], low)
	to = hex.AppendEncode(to, raw[:4])
	for _, group := range [...][]byte{raw[4:6], raw[6:8], raw[8:10], raw[10:]} {
		to = hex.AppendEncode(append(to, '-'), group)
	}
	return to
}

// AppendToken appends what the audit counts in place of an erased member. It differs from day to day, so it links no two visits.
// The file sql.go of the kind hll computes the same.
func (k *Keys) AppendToken(to []byte, day uint16, member []byte) []byte {
	text := append(append(strconv.AppendUint(nil, uint64(day), 10), ' '), member...)
	return strconv.AppendUint(to, k.Token.Hash(text)|1<<63, 10)
}
