package kafkaconn

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/test/testrig"
)

func connect(t *testing.T, cfg config.Kafka) *Conn {
	t.Helper()
	cfg.Topics = []string{"events"}
	c, err := New(cfg)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Close)
	return c
}

// kafka-go made the hook for SASL alone, so an upgrade may stop routing it, or pooling after it.
func TestRawExchangerHook(t *testing.T) {
	k := testrig.Kafka(t, 1, kfake.NumBrokers(3))
	c := connect(t, config.Kafka{Brokers: k.Brokers})
	k.ControlKey(int16(kmsg.FindCoordinator), func(req kmsg.Request) (kmsg.Response, error, bool) {
		k.KeepControl()
		res := req.ResponseKind().(*kmsg.FindCoordinatorResponse)
		res.ErrorCode, res.Host = int16(k.CurrentNode()), "mark"
		return res, nil, true
	})
	var buf []byte
	room := func(_ context.Context, size int) ([]byte, error) {
		buf = make([]byte, size)
		return buf, nil
	}
	for i := range int16(6) {
		broker, version := i%3, i%4 // from version 3 the header is flexible
		res, err := c.roundTrip(t.Context(), int32(broker), &kmsg.FindCoordinatorRequest{Version: version}, room)
		if err != nil {
			t.Fatal(err)
		}
		got := res.(*kmsg.FindCoordinatorResponse)
		if got.ErrorCode != broker || got.Version != version || !bytes.Contains(buf, []byte("mark")) {
			t.Errorf("broker %d, version %d: got %+v in %q", broker, version, got, buf)
		}
	}
}

func TestARoomThatIsRefusedFailsOnlyItsRequest(t *testing.T) {
	c := connect(t, config.Kafka{Brokers: testrig.Kafka(t, 1).Brokers})
	refusal := errors.New("no room")
	room := func(context.Context, int) ([]byte, error) { return nil, refusal }
	if _, err := c.AskInto(t.Context(), 0, kmsg.NewPtrFindCoordinatorRequest(), room); !errors.Is(err, refusal) {
		t.Errorf("got %v", err)
	}
	if _, err := c.Ask(t.Context(), 0, kmsg.NewPtrFindCoordinatorRequest()); err != nil {
		t.Errorf("the next request: %v", err)
	}
}

func TestBadAnswers(t *testing.T) {
	anyRoom := func(size int) ([]byte, error) { return make([]byte, size), nil }
	frame := func(size, id uint32) []byte {
		return append(binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(nil, size), id), "body"...)
	}
	good := frame(8, correlationID)
	answers := [][]byte{good, frame(8, 1), frame(3, correlationID), frame(maxResponse+5, correlationID), []byte("HTTP/1.1 400 Bad Request")}
	for n := range good {
		answers = append(answers, good[:n])
	}
	for i, answer := range answers {
		_, err := (&exchange{room: anyRoom}).RawExchange(struct {
			io.Reader
			io.Writer
		}{bytes.NewReader(answer), io.Discard})
		if (err == nil) != (i == 0) {
			t.Errorf("%q: %v", answer, err)
		}
	}
}

func TestAnErrorIsExplainedOnce(t *testing.T) {
	c := connect(t, config.Kafka{Brokers: []string{"127.0.0.1:1"}})
	err := c.Explain(fmt.Errorf("fetch: %w", c.Explain(io.EOF)))
	if strings.Count(err.Error(), "kafka at") != 1 || !errors.Is(err, io.EOF) {
		t.Errorf("got %q", err)
	}
}
