package kafkaconn

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// leastRenewalGap is a little over the second within which Kafka refuses a connection's next renewal.
const leastRenewalGap = 1100 * time.Millisecond

var errHungUp = errors.New("the broker hung up at the login")

// session is a connection that is logged in. A broker may give the login a lifetime, and hangs up at the first request after that.
// So once half of it has passed, the session logs in again before its next request (KIP-368).
type session struct {
	net.Conn
	login   *login
	address string
	offer   offer
	renewAt time.Time // zero if the login has no end
	// asking is set from a request's first byte to its answer's. Requests and answers take turns, on one goroutine.
	asking bool
}

func (s *session) open(ctx context.Context) error {
	deadline, _ := ctx.Deadline()
	if err := s.SetDeadline(deadline); err != nil {
		return err
	}
	res, err := converse(s.Conn, kmsg.NewPtrApiVersionsRequest())
	if err != nil {
		return err
	}
	s.offer = offerOf(res)
	return s.logIn(ctx)
}

func (s *session) Write(p []byte) (int, error) {
	if !s.asking && !s.renewAt.IsZero() && time.Now().After(s.renewAt) {
		ctx, cancel := context.WithTimeout(context.Background(), dialTimeout)
		defer cancel()
		if err := s.logIn(ctx); err != nil {
			return 0, err
		}
	}
	s.asking = true
	return s.Conn.Write(p)
}

func (s *session) Read(p []byte) (int, error) {
	s.asking = false
	return s.Conn.Read(p)
}

func (s *session) logIn(ctx context.Context) error {
	steps, message, err := s.login.mechanism.Authenticate(ctx, s.address)
	if err != nil {
		return err
	}
	if err := s.shakeHands(); err != nil {
		return err
	}
	var answer *kmsg.SASLAuthenticateResponse
	for done := false; !done; {
		if answer, err = s.authenticate(message); err != nil {
			return err
		}
		if done, message, err = steps.Challenge(answer.SASLAuthBytes); err != nil {
			return err
		}
	}
	s.login.admitted.Store(true)
	s.renewAt = time.Time{}
	if lifetime := time.Duration(answer.SessionLifetimeMillis) * time.Millisecond; lifetime > 0 {
		s.renewAt = time.Now().Add(max(lifetime/2, leastRenewalGap))
	}
	return nil
}

func (s *session) shakeHands() error {
	res, err := s.ask(&kmsg.SASLHandshakeRequest{Mechanism: s.login.mechanism.Name()})
	if err != nil {
		return err
	}
	return Code(res.(*kmsg.SASLHandshakeResponse).ErrorCode)
}

func (s *session) authenticate(message []byte) (*kmsg.SASLAuthenticateResponse, error) {
	res, err := s.ask(&kmsg.SASLAuthenticateRequest{SASLAuthBytes: message})
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, errHungUp
	}
	if err != nil {
		return nil, err
	}
	answer := res.(*kmsg.SASLAuthenticateResponse)
	err = Code(answer.ErrorCode)
	if err == nil {
		return answer, nil
	}
	s.login.tokens.discard()
	if answer.ErrorMessage != nil {
		err = fmt.Errorf("%w: %q", err, *answer.ErrorMessage)
	}
	return nil, err
}

func (s *session) ask(req kmsg.Request) (kmsg.Response, error) {
	if err := s.offer.setVersion(req); err != nil {
		return nil, err
	}
	return converse(s.Conn, req)
}
