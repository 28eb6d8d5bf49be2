package config

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"

	"github.com/spf13/viper"
)

// Secret is text that prints as a placeholder. Convert it to string to use it.
type Secret string

const hidden = "[hidden]"

func (Secret) String() string { return hidden }

// GoString keeps the value out of %#v.
func (Secret) GoString() string { return hidden }

// MarshalText keeps the value out of JSON logs.
func (Secret) MarshalText() ([]byte, error) { return []byte(hidden), nil }

// readSecret fills secret from file, when one is named.
func readSecret(key string, secret *Secret, file string) error {
	if file == "" {
		return nil
	}
	if *secret != "" {
		return errors.New("set " + key + " or " + key + "_file, not both")
	}
	content, err := os.ReadFile(file)
	if err != nil {
		return fmt.Errorf("%s_file: %w", key, err)
	}
	*secret = Secret(strings.TrimRight(string(content), "\r\n"))
	return nil
}

func withoutSecrets(v *viper.Viper) map[string]any {
	for _, key := range v.AllKeys() {
		isSecret := strings.HasSuffix(key, ".password") || strings.HasSuffix(key, "_secret") || key == "http.token"
		switch text := v.GetString(key); {
		case isSecret && text != "", strings.Contains(text, "-----BEGIN"):
			v.Set(key, hidden)
		case key == "clickhouse.dsn" || key == "redis.url":
			v.Set(key, withoutLogin(text, databaseAddress))
		case key == "schema_registry.url" && text != "":
			v.Set(key, withoutLogin(text, serviceAddress))
		case key == "kafka.oauth.token_url" && text != "":
			v.Set(key, withoutLogin(text, tokenAddress))
		}
	}
	return v.AllSettings()
}

// A database's address has one name after its hosts. More may be a password that lost its @.
var (
	databaseAddress = addressWithPath(`(?:/[\w-]*)?`)
	serviceAddress  = addressWithPath(`(?:/[\w-]*)*`)
	tokenAddress    = addressWithPath(`(?:/[\w.-]*)*`) // some providers have a version in it, such as v2.0
)

// addressWithPath has four groups: the scheme, the login, the hosts with the path, and the query.
func addressWithPath(path string) *regexp.Regexp {
	const host = `(?:[\w.-]+|\[[\w:.]+\])(?::\d{1,5})?`
	const hosts = host + `(?:,` + host + `)*`
	return regexp.MustCompile(`^([a-z]+://)([^/?#]*@)?(` + hosts + path + `)(\?[^@]*)?$`)
}

// withoutLogin shows only an address's hosts and path, and nothing of one that is malformed.
func withoutLogin(address string, form *regexp.Regexp) string {
	part := form.FindStringSubmatch(address)
	if part == nil {
		return hidden
	}
	if part[2] != "" {
		part[2] = hidden + "@"
	}
	if part[4] != "" {
		part[4] = "?" + hidden
	}
	return strings.Join(part[1:], "")
}
