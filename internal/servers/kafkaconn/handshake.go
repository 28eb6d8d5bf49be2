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

var errHungUp = errors.New("the broker hung up at the login")

// handshake is the SASL exchange on one new connection.
type handshake struct {
	pool  *Conn
	conn  net.Conn
	offer offer
}

// logIn returns when the broker will end the login, or zero if it will not.
func (c *Conn) logIn(ctx context.Context, conn net.Conn, address string) (endsAt time.Time, _ error) {
	deadline, _ := ctx.Deadline()
	if err := conn.SetDeadline(deadline); err != nil {
		return endsAt, err
	}
	steps, message, err := c.login.mechanism.Authenticate(ctx, address)
	if err != nil {
		return endsAt, err
	}
	h := &handshake{pool: c, conn: conn}
	if err := h.begin(c.login.mechanism.Name()); err != nil {
		return endsAt, err
	}
	began := time.Now()
	var answer *kmsg.SASLAuthenticateResponse
	for done := false; !done; {
		if answer, err = h.authenticate(message); err != nil {
			c.login.tokens.discard()
			return endsAt, err
		}
		if done, message, err = steps.Challenge(answer.SASLAuthBytes); err != nil {
			return endsAt, err
		}
	}
	c.login.admitted.Store(true)
	if answer.SessionLifetimeMillis > 0 {
		endsAt = began.Add(time.Duration(answer.SessionLifetimeMillis) * time.Millisecond)
	}
	return endsAt, nil
}

func (h *handshake) begin(mechanism string) error {
	res, err := h.pool.converse(h.conn, kmsg.NewPtrApiVersionsRequest())
	if err != nil {
		return err
	}
	h.offer = offerOf(res)
	if res, err = h.ask(&kmsg.SASLHandshakeRequest{Mechanism: mechanism}); err != nil {
		return err
	}
	return Code(res.(*kmsg.SASLHandshakeResponse).ErrorCode)
}

func (h *handshake) authenticate(message []byte) (*kmsg.SASLAuthenticateResponse, error) {
	res, err := h.ask(&kmsg.SASLAuthenticateRequest{SASLAuthBytes: message})
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, errHungUp
	}
	if err != nil {
		return nil, err
	}
	answer := res.(*kmsg.SASLAuthenticateResponse)
	err = Code(answer.ErrorCode)
	if err != nil && answer.ErrorMessage != nil {
		err = fmt.Errorf("%w: %q", err, *answer.ErrorMessage)
	}
	return answer, err
}

func (h *handshake) ask(req kmsg.Request) (kmsg.Response, error) {
	if err := h.offer.setVersion(req); err != nil {
		return nil, err
	}
	return h.pool.converse(h.conn, req)
}
