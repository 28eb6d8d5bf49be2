package erasure

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"slices"
	"strconv"

	"github.com/dchest/siphash"

	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/internal/metric"
	"github.com/headcount/headcount/internal/plan"
	"github.com/headcount/headcount/internal/registry"
	"github.com/headcount/headcount/internal/retry"
	"github.com/headcount/headcount/internal/spelling"
	"github.com/headcount/headcount/sinks"
)

// secretBody is what the registry has of the secret behind every hash of an id.
type secretBody struct {
	Secret      string `json:"secret,omitempty"` // unless it is id_secret
	Fingerprint string `json:"fingerprint"`
}

// ChooseSecret fixes the database's secret, unless it has one: id_secret, or else a random one. It refuses as LoadKeys does.
func ChooseSecret(ctx context.Context, db *sinks.DB, configured config.Secret) error {
	body := secretBody{Fingerprint: NewKeys(string(configured)).Fingerprint}
	if configured == "" {
		body.Secret = rand.Text()
		body.Fingerprint = NewKeys(body.Secret).Fingerprint
	}
	if err := registry.WriteOnce(ctx, db, "secret", "", metric.JSON(body)); err != nil {
		return err
	}
	_, err := LoadKeys(ctx, db, configured)
	return err
}

// NeedsKeys reports whether a worker needs them to follow a plan.
// That is true of id_secret too, so that an erasure that lacks it is refused, and does not choose another.
func NeedsKeys(p *plan.Plan, configured config.Secret) bool {
	return configured != "" || Exist(p.Registry) || slices.ContainsFunc(p.Metrics, func(m registry.Counted) bool { return m.HashesIDs() })
}

// LoadKeys returns nil if no secret has been chosen. It refuses an id_secret that is not the one that was.
func LoadKeys(ctx context.Context, db *sinks.DB, configured config.Secret) (*Keys, error) {
	secret, err := readSecret(ctx, db)
	if err != nil {
		return nil, err
	}
	return keysOf(secret, configured)
}

func readSecret(ctx context.Context, db *sinks.DB) (secret registry.Entry, err error) {
	err = db.Query(ctx, sql.Of("read the secret", nil), secret.Scan)
	return secret, err
}

func keysOf(secret registry.Entry, configured config.Secret) (*Keys, error) {
	text := secret.Body
	if text == "" {
		return nil, nil
	}
	var stored secretBody
	if json.Unmarshal([]byte(text), &stored) != nil { // its message might quote the secret
		return nil, retry.Refuse("the stored secret cannot be read; restore the table registry")
	}
	keys := NewKeys(string(configured))
	switch {
	case keys.Fingerprint == stored.Fingerprint:
		return keys, nil
	case stored.Secret == "" && configured == "":
		return nil, retry.Refuse("id_secret is not set, and this database's ids are hashed with one; give it that one")
	case stored.Secret == "":
		return nil, retry.Refuse("id_secret is not the one with which this database's ids were hashed; give it that one")
	case configured != "":
		return nil, retry.Refuse("this database's ids were hashed with a secret of its own, before id_secret was set; unset id_secret")
	}
	return NewKeys(stored.Secret), nil
}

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

// aliases returns one for each likely spelling of an id.
func (k *Keys) aliases(id string) (all []string) {
	for _, spelled := range spelling.Likely(id) {
		all = append(all, string(k.AppendAlias(nil, []byte(spelled))))
	}
	return all
}

// AppendToken appends what the audit counts in place of an erased member. It differs from day to day, so it links no two visits.
// The file sql.go of the kind hll computes the same.
func (k *Keys) AppendToken(to []byte, day uint16, member []byte) []byte {
	text := append(append(strconv.AppendUint(nil, uint64(day), 10), ' '), member...)
	return strconv.AppendUint(to, k.Token.Hash(text)|1<<63, 10)
}
