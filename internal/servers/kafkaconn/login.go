package kafkaconn

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/oauth"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/internal/retry"
)

// login is how all of a cluster's connections prove who they are.
type login struct {
	mechanism sasl.Mechanism
	tokens    *tokens     // nil for a password
	admitted  atomic.Bool // a broker has taken this login

	who   string // for messages
	check string // what to look at if a broker does not take it
}

// newLogin returns nil if the settings have none.
func newLogin(cfg config.Kafka) (*login, error) {
	user, password := cfg.SASL.Username, string(cfg.SASL.Password)
	withPassword := func(mechanism sasl.Mechanism) *login {
		return &login{mechanism: mechanism, who: strconv.Quote(user), check: "kafka.sasl.username and kafka.sasl.password"}
	}
	switch cfg.SASL.Mechanism {
	case "PLAIN":
		return withPassword(plain.Auth{User: user, Pass: password}.AsMechanism()), nil
	case "SCRAM-SHA-256":
		return withPassword(scram.Auth{User: user, Pass: password}.AsSha256Mechanism()), nil
	case "SCRAM-SHA-512":
		return withPassword(scram.Auth{User: user, Pass: password}.AsSha512Mechanism()), nil
	case "OAUTHBEARER":
		issue, err := clientCredentials(cfg)
		l := withTokens(issue, cfg.OAuth.Extensions)
		l.who = fmt.Sprintf("the client %q", cfg.OAuth.ClientID)
		l.check = "kafka.oauth.scopes, kafka.oauth.audience and kafka.oauth.extensions against what the broker expects"
		return l, err
	case "AWS-MSK-IAM":
		issue, err := signedByIAM(cfg.AWSRegion)
		l := withTokens(issue, nil)
		l.who = "this AWS identity"
		l.check = "kafka.aws_region, and that the identity's policy allows kafka-cluster:Connect"
		return l, err
	}
	return nil, nil
}

// withTokens logs in by OAUTHBEARER. Each extension is NAME=VALUE.
func withTokens(issue issuer, extensions []string) *login {
	named := map[string]string{}
	for _, extension := range extensions {
		name, value, _ := strings.Cut(extension, "=")
		named[name] = value
	}
	l := &login{tokens: &tokens{issue: issue}}
	l.mechanism = oauth.Oauth(func(ctx context.Context) (oauth.Auth, error) {
		token, err := l.tokens.get(ctx)
		return oauth.Auth{Token: token, Extensions: named}, err
	})
	return l
}

// refused explains a broker's no. A token's can be waited out if an earlier one was taken, as the next token is another.
func (l *login) refused(at string, cause error) error {
	if l.tokens == nil {
		return retry.Refuse("%s refused the login of %s; check %s", at, l.who, l.check)
	}
	err := fmt.Errorf("%s refused the login of %s: %w; check %s", at, l.who, cause, l.check)
	if l.admitted.Load() {
		return err
	}
	return retry.Refuse("%w", err)
}
