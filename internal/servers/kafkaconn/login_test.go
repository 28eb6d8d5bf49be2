package kafkaconn

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
	"golang.org/x/oauth2"

	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/internal/retry"
	"github.com/headcount/headcount/test/testrig"
)

func TestLogin(t *testing.T) {
	for _, mechanism := range []string{"PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"} {
		cfg := config.Kafka{Brokers: testrig.Kafka(t, 1, kfake.EnableSASL(), kfake.Superuser(mechanism, "ann", "right")).Brokers}
		cfg.SASL.Mechanism, cfg.SASL.Username, cfg.SASL.Password = mechanism, "ann", "right"
		if _, err := connect(t, cfg).Describe(t.Context(), "events"); err != nil {
			t.Errorf("%s: %v", mechanism, err)
		}
		cfg.SASL.Password = "hunter2"
		_, err := connect(t, cfg).Describe(t.Context(), "events")
		if err == nil || !strings.Contains(err.Error(), "kafka.sasl") || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s with a wrong password: %v", mechanism, err)
		}
	}
}

func TestATokenIsSharedRenewedAndKeptInReserve(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var issued atomic.Int64
		var hangs atomic.Bool
		source := &tokens{issue: func(ctx context.Context) (string, time.Time, error) {
			if hangs.Load() {
				<-ctx.Done()
				return "", time.Time{}, ctx.Err()
			}
			return fmt.Sprint(issued.Add(1)), time.Now().Add(time.Hour), nil
		}}
		after := func(pause time.Duration, want string, within time.Duration) {
			t.Helper()
			time.Sleep(pause)
			start := time.Now()
			if got, err := source.get(t.Context()); got != want || (err == nil) != (want != "") || time.Since(start) > within {
				t.Fatalf("got %q, %v after %v; want %q", got, err, time.Since(start), want)
			}
		}
		after(0, "1", 0)
		after(29*time.Minute, "1", 0)
		after(2*time.Minute, "2", 0)
		source.discard()
		after(0, "3", 0)
		hangs.Store(true)
		after(59*time.Minute, "3", issuePatience)
		after(time.Minute, "", issueTimeout)
	})
}

func TestAnIssuersAnswers(t *testing.T) {
	for status, refused := range map[int]bool{400: true, 401: true, 404: true, 429: false, 503: false} {
		issuer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, "you sent hunter2", status)
		}))
		defer issuer.Close()
		address := issuer.URL + "?code=hunter2"
		cfg := config.Kafka{Brokers: testrig.Kafka(t, 1).Brokers}
		cfg.SASL.Mechanism, cfg.OAuth.TokenURL, cfg.OAuth.ClientID, cfg.OAuth.ClientSecret = "OAUTHBEARER", address, "ann", "hunter2"
		_, err := connect(t, cfg).Describe(t.Context(), "events")
		text, want := fmt.Sprint(err), fmt.Sprint(`no token: "`, status)
		if retry.Refused(err) != refused || !strings.Contains(text, want) || strings.Contains(text, "hunter2") {
			t.Errorf("%d: %v", status, err)
		}
		if err := explainIssuer("ann", &oauth2.RetrieveError{Response: &http.Response{StatusCode: status}}, true); retry.Refused(err) {
			t.Errorf("%d, after a token: %v", status, err)
		}
	}
}

// MSK cannot be run here, so this reads what it would be sent.
func TestAnIAMLoginSendsASignedRequest(t *testing.T) {
	for name, value := range map[string]string{
		"AWS_ACCESS_KEY_ID": "AKIDEXAMPLE", "AWS_SECRET_ACCESS_KEY": "hunter2", "AWS_EC2_METADATA_DISABLED": "true", "HOME": t.TempDir(),
		"AWS_REGION": "", "AWS_DEFAULT_REGION": "", "AWS_PROFILE": "",
	} {
		t.Setenv(name, value)
	}
	k := testrig.Kafka(t, 1)
	var sent atomic.Value
	var deny atomic.Bool
	k.Control(func(req kmsg.Request) (kmsg.Response, error, bool) {
		k.KeepControl()
		switch req := req.(type) {
		case *kmsg.SASLHandshakeRequest:
			return req.ResponseKind(), nil, req.Mechanism == "OAUTHBEARER"
		case *kmsg.SASLAuthenticateRequest:
			sent.Store(string(req.SASLAuthBytes))
			res := req.ResponseKind().(*kmsg.SASLAuthenticateResponse)
			if deny.Load() {
				res.ErrorCode, res.ErrorMessage = int16(kafka.SASLAuthenticationFailed), new("Access denied")
			}
			return res, nil, true
		}
		return nil, nil, false
	})
	cfg := config.Kafka{Brokers: k.Brokers}
	cfg.SASL.Mechanism = "AWS-MSK-IAM"
	if _, err := New(cfg); !strings.Contains(fmt.Sprint(err), "kafka.aws_region") {
		t.Errorf("with no region: %v", err)
	}
	cfg.AWSRegion = "eu-west-1"
	admitted := connect(t, cfg)
	if _, err := admitted.Describe(t.Context(), "events"); err != nil {
		t.Fatal(err)
	}
	token := strings.Trim(strings.TrimPrefix(sent.Load().(string), "n,,\x01auth=Bearer "), "\x01")
	decoded, _ := base64.RawURLEncoding.DecodeString(token)
	signed, _ := url.QueryUnescape(string(decoded))
	for _, want := range []string{"kafka.eu-west-1.", "Action=kafka-cluster:Connect", "Credential=AKIDEXAMPLE/", "X-Amz-Signature="} {
		if !strings.Contains(signed, want) {
			t.Errorf("want %q in %q", want, signed)
		}
	}

	deny.Store(true)
	_, err := connect(t, cfg).Describe(t.Context(), "events")
	if !retry.Refused(err) || !strings.Contains(err.Error(), "Access denied") || strings.Contains(err.Error(), "password") {
		t.Errorf("a first login that is denied: %v", err)
	}
	admitted.Close()
	_, err = admitted.Describe(t.Context(), "events")
	if retry.Refused(err) || !errors.Is(err, kafka.SASLAuthenticationFailed) {
		t.Errorf("a later login that is denied should be tried again: %v", err)
	}
}

func TestASessionIsRenewedOrElseUsedUntilItEnds(t *testing.T) {
	t.Parallel()
	k := testrig.Kafka(t, 1, kfake.EnableSASL(), kfake.Superuser("SCRAM-SHA-256", "ann", "right"),
		kfake.BrokerConfigs(map[string]string{"connections.max.reauth.ms": "3600000"}))
	cfg := config.Kafka{Brokers: k.Brokers}
	cfg.SASL.Mechanism, cfg.SASL.Username, cfg.SASL.Password = "SCRAM-SHA-256", "ann", "right"
	pool := connect(t, cfg)
	conn, err := pool.dial(t.Context(), "tcp", k.Brokers[0])
	if err != nil {
		t.Fatal(err)
	}
	s := conn.(*session)
	defer func() { s.Close() }()
	after := func(passed time.Duration, want string) {
		t.Helper()
		s.renewAt, s.endsAt = s.renewAt.Add(-passed), s.endsAt.Add(-passed)
		got, before := "kept", s.Conn
		if _, err := pool.converse(s, &kmsg.MetadataRequest{Version: 4}); err != nil {
			got = err.Error()
		} else if s.Conn != before {
			got = "renewed"
		}
		if got != want {
			t.Fatalf("after %v: got %s, want %s", passed, got, want)
		}
	}
	after(29*time.Minute, "kept")
	after(2*time.Minute, "renewed")
	s.connect = func(context.Context) (net.Conn, time.Time, error) { return nil, time.Time{}, errors.New("no token") }
	after(59*time.Minute, "kept")
	after(2*time.Minute, "no token")
}
