package kafkaconn

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"
)

const (
	issueTimeout = 15 * time.Second
	// issuePatience is how long a login waits for a new token while the old one would do.
	issuePatience = time.Second
)

// issuer makes a token, and says when it expires. That time is zero if it is not known.
type issuer func(context.Context) (string, time.Time, error)

type token struct {
	text           string
	stale, expires time.Time
}

// tokens shares one token among the connections for half of its life, so that every session has some time to run.
// The other half is a reserve for when the issuer does not answer.
type tokens struct {
	issue   issuer
	held    atomic.Pointer[token]
	issuing singleflight.Group
}

func (t *tokens) get(ctx context.Context) (string, error) {
	held := t.held.Load()
	if held != nil && time.Now().Before(held.stale) {
		return held.text, nil
	}
	inReserve := held != nil && time.Until(held.expires) > issuePatience
	if inReserve {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, issuePatience)
		defer cancel()
	}
	text, err := t.await(ctx)
	if err != nil && inReserve {
		return held.text, nil
	}
	return text, err
}

// await leaves the issuer at work if ctx ends first, so that the next login finds its token.
func (t *tokens) await(ctx context.Context) (string, error) {
	select {
	case issued := <-t.issuing.DoChan("", t.renew):
		return issued.Val.(string), issued.Err
	case <-ctx.Done():
		return "", explained{errors.New("no token for Kafka came in time; check kafka.oauth.token_url, or for MSK the AWS credentials")}
	}
}

func (t *tokens) renew() (any, error) {
	ctx, cancel := context.WithTimeout(context.Background(), issueTimeout)
	defer cancel()
	text, expires, err := t.issue(ctx)
	if err != nil {
		return "", explained{err}
	}
	t.held.Store(&token{text: text, stale: halfwayTo(expires), expires: expires})
	return text, nil
}

// discard makes the next login ask for a new token. It does nothing for a login with a password.
func (t *tokens) discard() {
	if t != nil {
		t.held.Store(nil)
	}
}
