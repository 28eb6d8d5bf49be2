package config

import (
	"net/url"
	"path"
	"regexp"
	"strings"
	"time"
)

// Kafka says where the events are.
type Kafka struct {
	Brokers        []string
	Topics         []string
	Group          string
	SessionTimeout time.Duration `mapstructure:"session_timeout"`
	Cluster        string
	TLS            TLS
	SASL           struct {
		Mechanism    string
		Username     string
		Password     Secret
		PasswordFile string `mapstructure:"password_file"`
	}
	// OAuth is where the mechanism OAUTHBEARER gets its tokens. Each extension is NAME=VALUE.
	OAuth struct {
		TokenURL         string `mapstructure:"token_url"`
		ClientID         string `mapstructure:"client_id"`
		ClientSecret     Secret `mapstructure:"client_secret"`
		ClientSecretFile string `mapstructure:"client_secret_file"`
		Scopes           []string
		Audience         string
		Extensions       []string
		TLS              TLS
	}
	AWSRegion string `mapstructure:"aws_region"`
	Rack      string
	ClientID  string `mapstructure:"client_id"`
}

var (
	kafkaName     = regexp.MustCompile(`^[a-zA-Z0-9._-]{1,249}$`)
	kafkaClientID = regexp.MustCompile(`^[ -~]{0,255}$`)
)

func (k *Kafka) check(p *problems) {
	p.unless(len(k.Brokers) > 0, "kafka.brokers: name at least one")
	for i, broker := range k.Brokers {
		// The value is not shown: a URL put here by mistake may hold a password.
		p.unless(hasPort(broker), "kafka.brokers: entry %d is not host:port", i+1)
	}
	k.Topics = sortedSet(k.Topics)
	p.unless(len(k.Topics) > 0, "kafka.topics: name at least one")
	for _, topic := range k.Topics {
		p.unless(kafkaName.MatchString(topic), "kafka.topics: %q is not a topic name", topic)
	}
	p.unless(k.Group != "", "kafka.group: must not be empty")
	p.unless(kafkaClientID.MatchString(k.ClientID), "kafka.client_id: want up to 255 printable ASCII characters")
	p.unless(k.Cluster == "" || kafkaName.MatchString(k.Cluster), "kafka.cluster: want letters, digits, dots, hyphens or underscores")
	p.unless(k.SessionTimeout >= 100*time.Millisecond, "kafka.session_timeout: want 100ms or more, got %v", k.SessionTimeout)
	k.checkLogin(p)
}

func (k *Kafka) checkLogin(p *problems) {
	sasl, oauth := &k.SASL, &k.OAuth
	*p = append(*p, readSecret("kafka.sasl.password", &sasl.Password, sasl.PasswordFile))
	*p = append(*p, readSecret("kafka.oauth.client_secret", &oauth.ClientSecret, oauth.ClientSecretFile))
	written := sasl.Mechanism
	sasl.Mechanism = strings.ReplaceAll(strings.ToUpper(written), "_", "-")
	takesPassword := false
	switch sasl.Mechanism {
	case "":
	case "PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512":
		takesPassword = true
	case "OAUTHBEARER":
		k.checkOAuth(p)
	case "AWS-MSK-IAM":
		k.TLS.Enabled = true // MSK takes this login in no other way
	default:
		p.unless(false, "kafka.sasl.mechanism: want PLAIN, SCRAM-SHA-256, SCRAM-SHA-512, OAUTHBEARER or AWS_MSK_IAM, got %q", written)
	}
	hasAll := takesPassword && sasl.Username != "" && sasl.Password != ""
	hasNone := !takesPassword && sasl.Username == "" && sasl.Password == ""
	p.unless(hasAll || hasNone, "kafka.sasl: a username, a password and a mechanism of PLAIN or SCRAM go together")
	hasClient := oauth.TokenURL != "" || oauth.ClientID != "" || oauth.ClientSecret != ""
	p.unless(sasl.Mechanism == "OAUTHBEARER" || !hasClient, "kafka.oauth needs kafka.sasl.mechanism: OAUTHBEARER")
	p.unless(sasl.Mechanism == "AWS-MSK-IAM" || k.AWSRegion == "", "kafka.aws_region needs kafka.sasl.mechanism: AWS_MSK_IAM")
}

// oauthExtension is what RFC 7628 allows.
var oauthExtension = regexp.MustCompile(`^[a-zA-Z]+=[ -~]+$`)

func (k *Kafka) checkOAuth(p *problems) {
	oauth := k.OAuth
	// The address is not shown, as it may hold a secret.
	address, err := url.Parse(oauth.TokenURL)
	isWeb := err == nil && (address.Scheme == "https" || address.Scheme == "http") && address.Host != ""
	p.unless(isWeb && address.User == nil, "kafka.oauth.token_url: want an address such as https://HOST/oauth2/token, with no login in it")
	p.unless(oauth.ClientID != "" && oauth.ClientSecret != "", "OAUTHBEARER needs kafka.oauth.client_id and kafka.oauth.client_secret")
	for i, extension := range oauth.Extensions {
		p.unless(oauthExtension.MatchString(extension) && !strings.HasPrefix(extension, "auth="),
			"kafka.oauth.extensions: entry %d is not NAME=VALUE with a name of letters alone, such as logicalCluster=lkc-1", i+1)
	}
}

// SourceName is the name under which the registry has a topic.
func (k Kafka) SourceName(topic string) string { return path.Join(k.Cluster, topic) }
