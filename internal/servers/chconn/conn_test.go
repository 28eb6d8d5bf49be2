package chconn

import (
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"testing"

	"github.com/ClickHouse/clickhouse-go/v2"

	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/internal/retry"
)

func TestOptions(t *testing.T) {
	o, err := Options(config.ClickHouse{DSN: "clickhouse://u:old@127.0.0.1:9000", Password: "new"})
	if err != nil || o.Auth != (clickhouse.Auth{Database: "default", Username: "u", Password: "new"}) {
		t.Errorf("got %+v, %v", o.Auth, err)
	}
	for _, password := range []string{"hunter/2", "hunter?2", "hunter#2", "12/hunter", "12?hunter", "12#hunter", "hunter%zz",
		"a@hunter/2", "a@hunter?2", "a@hunter#2"} {
		_, err := Options(config.ClickHouse{DSN: config.Secret("clickhouse://u:" + password + "@127.0.0.1:9000/db")})
		if err == nil || strings.Contains(err.Error(), "hunter") {
			t.Errorf("with the password %s: %v", password, err)
		}
	}
	if _, err := Options(config.ClickHouse{DSN: "http://127.0.0.1:8123", TLS: config.TLS{Enabled: true}}); err == nil {
		t.Error("took TLS settings for plain HTTP")
	}
}

func TestExplain(t *testing.T) {
	conn := Conn{Options: clickhouse.Options{Addr: []string{"127.0.0.1:1"}}}
	for _, c := range []struct {
		err     error
		refused bool
		want    string
	}{
		{&clickhouse.Exception{Code: 516}, true, `refused the login of "default"`},
		{&clickhouse.Exception{Code: 497}, true, "127.0.0.1:1: step"},
		{&clickhouse.Exception{Code: 252}, false, "127.0.0.1:1: step"},
		{&net.OpError{Op: "dial", Err: errors.New("refused")}, false, "cannot reach"},
		{io.EOF, false, "EOF"},
	} {
		err := conn.Explain("step", fmt.Errorf("driver: %w", c.err))
		if retry.Refused(err) != c.refused || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%v became %v, refused: %t", c.err, err, retry.Refused(err))
		}
	}
}
