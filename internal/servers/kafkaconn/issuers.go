package kafkaconn

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/aws/aws-msk-iam-sasl-signer-go/signer"
	"github.com/aws/aws-sdk-go-v2/aws"
	awsconfig "github.com/aws/aws-sdk-go-v2/config"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/internal/retry"
)

// clientCredentials asks an OAuth 2.0 server for tokens.
func clientCredentials(cfg config.Kafka) (issuer, error) {
	o := cfg.OAuth
	transport := http.DefaultTransport.(*http.Transport).Clone()
	var err error
	if transport.TLSClientConfig, err = o.TLS.Client(); err != nil {
		return nil, fmt.Errorf("kafka.oauth.%w", err)
	}
	transport.DisableKeepAlives = true // the next request is minutes away
	client := &clientcredentials.Config{TokenURL: o.TokenURL, ClientID: o.ClientID, ClientSecret: string(o.ClientSecret), Scopes: o.Scopes}
	if o.Audience != "" {
		client.EndpointParams = url.Values{"audience": {o.Audience}}
	}
	hasWorked := false // the issuer is never called twice at once
	return func(ctx context.Context) (string, time.Time, error) {
		issued, err := client.Token(context.WithValue(ctx, oauth2.HTTPClient, &http.Client{Transport: transport}))
		if err != nil {
			return "", time.Time{}, explainIssuer(o.ClientID, err, hasWorked)
		}
		hasWorked = true
		return issued.AccessToken, issued.Expiry, nil
	}, nil
}

// explainIssuer leaves out the address and the response's body, as either may hold a secret.
// Settings that have worked are refused only if the server no longer knows the client, as any other no may be a proxy's, and pass.
func explainIssuer(client string, err error, hasWorked bool) error {
	if failed, is := errors.AsType[*url.Error](err); is {
		err = failed.Err
	}
	answer, answered := errors.AsType[*oauth2.RetrieveError](err)
	if !answered {
		return fmt.Errorf("get a token for Kafka: %w; check kafka.oauth.token_url and kafka.oauth.tls", err)
	}
	reason := strings.TrimSpace(answer.Response.Status + " " + answer.ErrorCode)
	err = fmt.Errorf("kafka.oauth.token_url gave the client %q no token: %q", client, reason)
	status := answer.Response.StatusCode
	busy := status >= http.StatusInternalServerError || status == http.StatusTooManyRequests || status == http.StatusRequestTimeout
	switch {
	case answer.ErrorCode == "invalid_client":
		return retry.Refuse("%w; check kafka.oauth.client_id and kafka.oauth.client_secret", err)
	case busy || hasWorked:
		return err
	}
	return retry.Refuse("%w; check that address, and the other keys of kafka.oauth", err)
}

// signedByIAM makes the tokens of Amazon MSK, from the credentials that any AWS program would find.
func signedByIAM(region string) (issuer, error) {
	// Or a token could be signed with credentials that have expired when the broker checks them.
	renewEarly := awsconfig.WithCredentialsCacheOptions(func(o *aws.CredentialsCacheOptions) { o.ExpiryWindow = 5 * time.Minute })
	found, err := awsconfig.LoadDefaultConfig(context.Background(), awsconfig.WithRegion(region), renewEarly)
	if err != nil {
		return nil, fmt.Errorf("read the AWS settings: %w", err)
	}
	if found.Region == "" {
		return nil, errors.New("kafka.aws_region: name the cluster's region here or in AWS_REGION")
	}
	return func(ctx context.Context) (string, time.Time, error) {
		text, _, err := signer.GenerateAuthTokenFromCredentialsProvider(ctx, found.Region, found.Credentials)
		if err != nil {
			return "", time.Time{}, fmt.Errorf("sign a token for MSK: %w; check the AWS credentials", err)
		}
		return text, time.Time{}, nil // signing is cheap, and a kept token could outlive its credentials
	}, nil
}
