package sinks

import (
	"context"
	"crypto/rand"
	"encoding/json"

	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/internal/erasure"
	"github.com/headcount/headcount/internal/retry"
)

// secretBody is what the registry has of the secret behind every hash of an id.
type secretBody struct {
	Secret      string `json:"secret,omitempty"` // unless it is id_secret
	Fingerprint string `json:"fingerprint"`
}

// ChooseSecret fixes the database's secret, unless it has one: id_secret, or else a random one. It refuses as Keys does.
// The server looks and writes in one statement, so a writer that was held up cannot replace a secret that is in use.
func (s *Store) ChooseSecret(ctx context.Context, configured config.Secret) error {
	body := secretBody{Fingerprint: erasure.NewKeys(string(configured)).Fingerprint}
	if configured == "" {
		body.Secret = rand.Text()
		body.Fingerprint = erasure.NewKeys(body.Secret).Fingerprint
	}
	first, err := sending(ctx, sentTable{"sent_rows", registryColumns, [][]any{newEntry("secret", "", 1, asJSON(body)).values()}})
	if err != nil {
		return err
	}
	if err := s.exec(first, "store the first secret", registryColumns.names()); err != nil {
		return err
	}
	_, err = s.Keys(ctx, configured)
	return err
}

// NeedsIDSecret reports whether the database's ids are hashed with a secret that it does not keep.
// In place of the secret, the registry's column readable_body has only that word.
func (r *Registry) NeedsIDSecret() bool { return r.entry("secret", "").body == "id_secret" }

// Keys returns nil if no secret has been chosen. It refuses an id_secret that is not the one that was.
func (s *Store) Keys(ctx context.Context, configured config.Secret) (*erasure.Keys, error) {
	secret, err := s.readSecret(ctx)
	if err != nil {
		return nil, err
	}
	return keysOf(secret, configured)
}

func (s *Store) readSecret(ctx context.Context) (secret entry, err error) {
	err = s.query(ctx, "read the secret", nil, secret.scan)
	return secret, err
}

func keysOf(secret entry, configured config.Secret) (*erasure.Keys, error) {
	text := secret.body
	if text == "" {
		return nil, nil
	}
	var stored secretBody
	if json.Unmarshal([]byte(text), &stored) != nil { // its message might quote the secret
		return nil, retry.Refuse("the stored secret cannot be read; restore the table registry")
	}
	keys := erasure.NewKeys(string(configured))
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
	return erasure.NewKeys(stored.Secret), nil
}
