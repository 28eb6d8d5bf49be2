package web

import (
	"bytes"
	"errors"
	"log/slog"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"go.yaml.in/yaml/v3"

	"github.com/headcount/headcount/config"
)

func TestAnExposedAddressSaysHowToOpenIt(t *testing.T) {
	_, handler := routes(t, emptyDatabase(t), false, map[string]any{})
	for path, contentType := range map[string]string{"/": "text/html", "/?site=shop": "text/html", "/page/outline": "application/json"} {
		got := get(handler, "http://stats.example"+path, "")
		namesBoth := strings.Contains(got.Body.String(), "http.token") && strings.Contains(got.Body.String(), "http.public")
		if got.Code != http.StatusForbidden || !namesBoth || !strings.HasPrefix(got.Header().Get("Content-Type"), contentType) {
			t.Errorf("%s: %d %v %.200s", path, got.Code, got.Header(), got.Body)
		}
	}
}

func TestOnlyWhoMaySeeTheFiguresLearnsWhyItIsNotReady(t *testing.T) {
	const quoted = "ann@example.com"
	withToken, public := map[string]any{"http.token": "t0ken"}, map[string]any{"http.public": true}
	for _, c := range []struct {
		loopback            bool
		settings            map[string]any
		host, authorization string
		isTold              bool
	}{
		{true, nil, "localhost", "", true},
		{false, nil, "localhost", "", false},
		{false, withToken, "stats.example", "", false},
		{false, withToken, "stats.example", "Bearer t0ken", true},
		{false, public, "localhost", "", true},
		{false, public, "elsewhere.example", "", false},
	} {
		cfg, err := config.Load("", c.settings)
		must(t, err)
		var log bytes.Buffer
		f := &Figures{Config: cfg, Log: slog.New(slog.NewTextHandler(&log, nil)), Loopback: c.loopback}
		probes := f.Probes(prometheus.NewRegistry(), func() error { return errors.New("cannot insert " + quoted) })
		got := get(probes, "http://"+c.host+"/readyz", c.authorization)
		told, logged := strings.Contains(got.Body.String(), quoted), strings.Contains(log.String(), quoted)
		if got.Code != http.StatusServiceUnavailable || told != c.isTold || !told && !logged {
			t.Errorf("%+v: got %d %s, and the log %q", c, got.Code, got.Body, &log)
		}
	}
}

func TestTheComposeFileShowsItsDashboardToThisMachineAlone(t *testing.T) {
	text, err := os.ReadFile("../../docker-compose.yml")
	must(t, err)
	var compose struct {
		Services map[string]struct {
			Ports       []string
			Environment map[string]string
		}
	}
	must(t, yaml.Unmarshal(text, &compose))
	for name, service := range compose.Services {
		for _, port := range service.Ports {
			if isClickHouseHTTP := strings.HasSuffix(port, ":8123"); isClickHouseHTTP || !strings.HasPrefix(port, "127.0.0.1:") {
				t.Errorf("%s publishes %s", name, port)
			}
		}
	}
	if compose.Services["grafana"].Environment["GF_SERVER_ENFORCE_DOMAIN"] != "true" {
		t.Error("Grafana answers under any name")
	}

	settings := map[string]any{}
	for variable, value := range compose.Services["worker"].Environment {
		if key, isHTTP := strings.CutPrefix(variable, "HEADCOUNT_HTTP_"); isHTTP {
			settings["http."+strings.ToLower(key)] = value
		}
	}
	_, handler := routes(t, emptyDatabase(t), false, settings)
	for host, want := range map[string]int{"localhost": 200, "127.0.0.1": 200, "worker": 200, "rebound.example": 403} {
		for _, path := range []string{"/", "/page/outline"} {
			if got := get(handler, "http://"+host+":8080"+path, ""); got.Code != want {
				t.Errorf("%s%s: got %d, want %d", host, path, got.Code, want)
			}
		}
	}
}
