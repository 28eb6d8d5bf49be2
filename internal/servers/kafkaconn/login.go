package kafkaconn

import (
	"context"
	"sync/atomic"

	"github.com/segmentio/kafka-go/sasl"
)

// login notes whether the latest SASL exchange was completed, as kafka-go's errors do not say
// at which step a broker hung up.
type login struct {
	sasl.Mechanism
	unanswered atomic.Bool
}

func (l *login) Start(ctx context.Context) (sasl.StateMachine, []byte, error) {
	l.unanswered.Store(true)
	steps, first, err := l.Mechanism.Start(ctx)
	return loginSteps{steps, l}, first, err
}

type loginSteps struct {
	sasl.StateMachine
	of *login
}

func (s loginSteps) Next(ctx context.Context, challenge []byte) (bool, []byte, error) {
	done, response, err := s.StateMachine.Next(ctx, challenge)
	s.of.unanswered.Store(!done)
	return done, response, err
}
