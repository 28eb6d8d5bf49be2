package kafkaconn

import (
	"context"
	"net"
	"time"
)

// session is a connection whose login may have an end, after which the broker hangs up at the next request. Once half of its life
// has passed, a new connection takes its place between two requests. Kafka can also renew a login on the same connection,
// but not under another principal, and AWS makes another with each set of temporary credentials.
type session struct {
	net.Conn
	// connect returns a connection that is logged in, and when that login ends. The time is zero if it never does.
	connect         func(context.Context) (net.Conn, time.Time, error)
	renewAt, endsAt time.Time
	deadline        time.Time
	// asking is set from a request's first byte to its answer's. Requests and answers take turns, on one goroutine.
	asking bool
}

func (s *session) SetDeadline(deadline time.Time) error {
	s.deadline = deadline
	return s.Conn.SetDeadline(deadline)
}

func (s *session) Write(p []byte) (int, error) {
	if !s.asking && !s.endsAt.IsZero() && time.Now().After(s.renewAt) {
		if err := s.renew(); err != nil {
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

// renew fails only if the old login has ended too. Until then it is tried again.
func (s *session) renew() error {
	ctx, cancel := context.WithTimeout(context.Background(), dialTimeout)
	defer cancel()
	conn, endsAt, err := s.connect(ctx)
	switch {
	case err == nil:
		s.Close()
		s.use(conn, endsAt)
		return conn.SetDeadline(s.deadline)
	case time.Now().Before(s.endsAt):
		s.renewAt = halfwayTo(s.endsAt)
		return nil
	}
	return err
}

func (s *session) use(conn net.Conn, endsAt time.Time) {
	s.Conn, s.endsAt, s.renewAt = conn, endsAt, halfwayTo(endsAt)
}

func halfwayTo(end time.Time) time.Time { return time.Now().Add(time.Until(end) / 2) }
