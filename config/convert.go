package config

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"math"
	"os"
	"reflect"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

// convert reads the values whose written form differs from their type.
func convert(_, to reflect.Type, value any) (any, error) {
	text, isText := value.(string)
	switch to {
	case reflect.TypeFor[string]():
		if day, ok := value.(time.Time); ok { // YAML and TOML take a bare date for a time
			return day.Format(time.DateOnly), nil
		}
		if day, ok := value.(fmt.Stringer); ok {
			return day.String(), nil
		}
	case reflect.TypeFor[time.Duration]():
		d, err := time.ParseDuration(fmt.Sprint(value))
		if err != nil || d < 0 {
			return nil, fmt.Errorf("want a duration with a unit, such as 5s, got %v", value)
		}
		return d, nil
	case reflect.TypeFor[Bytes]():
		n, err := humanize.ParseBytes(fmt.Sprint(value))
		if err != nil || n > math.MaxInt64 {
			return nil, fmt.Errorf("want a size such as 512MiB, got %v", value)
		}
		return Bytes(n), nil
	case reflect.TypeFor[[]string]():
		if isText {
			return splitList(text), nil
		}
	case reflect.TypeFor[[]any]():
		if reflect.ValueOf(value).Kind() != reflect.Slice {
			return []any{value}, nil
		}
	case reflect.TypeFor[int]():
		if f, ok := value.(float64); ok && f != math.Trunc(f) {
			return nil, fmt.Errorf("want a whole number, got %v", f)
		}
	}
	return value, nil
}

func splitList(text string) []string {
	list := []string{}
	for item := range strings.SplitSeq(text, ",") {
		if item = strings.TrimSpace(item); item != "" {
			list = append(list, item)
		}
	}
	return list
}

// TLS names the files for a TLS connection. Setting any of them turns it on.
type TLS struct {
	Enabled    bool
	CAFile     string `mapstructure:"ca_file"`
	CertFile   string `mapstructure:"cert_file"`
	KeyFile    string `mapstructure:"key_file"`
	ServerName string `mapstructure:"server_name"`
}

// Client reads the files. It returns nil when TLS is off.
func (t TLS) Client() (*tls.Config, error) {
	if t == (TLS{}) {
		return nil, nil
	}
	c := &tls.Config{MinVersion: tls.VersionTLS12, ServerName: t.ServerName}
	if t.CAFile != "" {
		pem, err := os.ReadFile(t.CAFile)
		if err != nil {
			return nil, fmt.Errorf("tls.ca_file: %w", err)
		}
		c.RootCAs = x509.NewCertPool()
		if !c.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("tls.ca_file: %s holds no PEM certificate", t.CAFile)
		}
	}
	if t.CertFile != "" || t.KeyFile != "" {
		pair, err := tls.LoadX509KeyPair(t.CertFile, t.KeyFile)
		if err != nil {
			return nil, fmt.Errorf("tls.cert_file and tls.key_file: %w", err)
		}
		c.Certificates = []tls.Certificate{pair}
	}
	return c, nil
}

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
