package e2e

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/headcount/headcount/test/testrig"
)

// contained is a container of the chart, as a process on this machine.
type contained struct {
	*site
	args                     []string
	url, liveness, readiness string
}

// contain does a kubelet's part. The container's files go under a folder of their own, and its port is one on loopback.
func (m manifests) contain(pod chartPod, c chartContainer, secrets map[string]map[string]any) contained {
	t := m.t
	root, addr := t.TempDir(), fmt.Sprint("127.0.0.1:", testrig.FreePort(t))
	moved := strings.NewReplacer("/etc/headcount/", root+"/etc/headcount/", "--http.addr=:8080", "--http.addr="+addr)
	volumes := map[string]map[string]any{}
	for _, v := range pod.Spec.Volumes {
		volumes[v.Name] = secrets[v.Secret.Name]
		if v.ConfigMap.Name != "" {
			volumes[v.Name] = m.find("ConfigMap", v.ConfigMap.Name)["data"].(map[string]any)
		}
	}
	for _, mount := range c.Mounts {
		noError(t, os.MkdirAll(filepath.Join(root, mount.Path), 0o700))
		for name, content := range volumes[mount.Name] {
			noError(t, os.WriteFile(filepath.Join(root, mount.Path, name), []byte(moved.Replace(content.(string))), 0o400))
		}
	}
	p := contained{site: &site{t: t}, url: "http://" + addr}
	p.liveness = fmt.Sprint(p.url, valueAt(c.Liveness, "httpGet.path"))
	p.readiness = fmt.Sprint(p.url, valueAt(c.Readiness, "httpGet.path"))
	for _, from := range c.EnvFrom {
		for name, value := range secrets[from.Secret.Name] {
			p.env = append(p.env, fmt.Sprint(name, "=", value))
		}
	}
	for _, variable := range c.Env {
		p.env = append(p.env, variable.Name+"="+moved.Replace(variable.Value))
	}
	for _, arg := range c.Args {
		p.args = append(p.args, moved.Replace(arg))
	}
	if c.Liveness != nil && !slices.Contains(p.args, "--http.addr="+addr) {
		t.Fatalf("%v would not listen on the pod's port", c.Args)
	}
	return p
}

func (c contained) awaitProbes() {
	c.t.Helper()
	for _, probe := range []string{c.liveness, c.readiness, c.url + "/metrics"} {
		eventually(c.t, probe, func() bool {
			status, _ := get(probe)
			return status == http.StatusOK
		})
	}
}

// askAs sends a request under a host's name, with a token.
func (c contained) askAs(host, token, route string) string {
	req, err := http.NewRequestWithContext(c.t.Context(), http.MethodGet, c.url+route, nil)
	noError(c.t, err)
	req.Host = host
	req.Header.Set("Authorization", "Bearer "+token)
	res, err := http.DefaultClient.Do(req)
	noError(c.t, err)
	defer res.Body.Close()
	body, err := io.ReadAll(res.Body)
	noError(c.t, err)
	return res.Status + " " + string(body)
}

func TestTheChartsContainersRun(t *testing.T) {
	t.Parallel()
	testrig.Need(t, "helm")
	s := bareSite(t, 1)
	reader := strings.Replace(s.useServerWithReader(), ":secret@", "@", 1)
	secrets := map[string]map[string]any{
		"writer":     {"HEADCOUNT_CLICKHOUSE_DSN": s.dsn},
		"token":      {"HEADCOUNT_HTTP_TOKEN": "sesame"},
		"reader.app": {"password": "secret\n"},
	}
	m := renderChart(t, fmt.Sprintf(`
settings:
  kafka: {brokers: [%q], session_timeout: 3s}
  flush: {interval: 200ms}
  memory: {limit: 268435456}
  limits: {window_keys: 20000000}
  http: {dashboard: true, hosts: stats.example.com}
  format: {type: avro, schema_file: /etc/headcount/settings/event.avsc}
  ignore: {staff: {field: user, equals: [12345678901]}}
files:
  event.avsc: |
    {"type": "record", "name": "Event", "fields": [{"name": "type", "type": "string"}, {"name": "ts", "type": "string"},
      {"name": "item", "type": "string"}, {"name": "user", "type": "long"}]}
pods: {envSecrets: [token]}
migration: {enabled: true, envSecrets: [writer]}
worker: {envSecrets: [writer]}
rollup: {envSecrets: [writer]}
serve:
  fileSecrets: [reader.app]
  settings:
    clickhouse: {dsn: %q, password_file: /etc/headcount/secrets/reader.app/password}
    http: {dashboard: false}
`, s.kafka.Brokers[0], reader))
	workerPod, servePod, rollupPod := m.pod("Deployment", "worker"), m.pod("Deployment", "serve"), m.pod("CronJob", "rollup")

	// All start together, so serve must outlast a database that is not made yet.
	serve := m.contain(servePod, servePod.Spec.Containers[0], secrets)
	serve.start(serve.args...).await("serving")
	migration := m.contain(workerPod, workerPod.Spec.Init[0], secrets)
	contains(t, migration.run(migration.args...), "up to date")

	// A rollout has more workers than partitions, and would never end unless the spare one became ready.
	old := m.contain(workerPod, workerPod.Spec.Containers[0], secrets)
	replaced := old.start(old.args...)
	old.awaitProbes()
	worker := m.contain(workerPod, workerPod.Spec.Containers[0], secrets)
	running := worker.start(worker.args...)
	worker.awaitProbes()
	eventually(t, "a spare worker", func() bool { return strings.Contains(replaced.String()+running.String(), "partitions=[]") })
	old.awaitProbes()
	worker.awaitProbes()
	replaced.stop()

	const like = `{"type":"like","ts":"2024-03-07","item":"a","user":%d}` + "\n"
	worker.run("send", s.file("likes.jsonl", fmt.Sprintf(like+like+like, 1, 2, 12345678901)))
	s.awaitCell("SELECT sum(counted + ignored) FROM progress WHERE metric = 'likes'", "3")
	rollup := m.contain(rollupPod, rollupPod.Spec.Containers[0], secrets)
	contains(t, rollup.run(rollup.args...), "Rolled up 1 day")

	serve.awaitProbes()
	const rank = "/api/v1/rank?item=a&day=2024-03-07&format=csv"
	for _, host := range []string{"headcount-serve:8080", "headcount-serve.web.svc.cluster.local", "stats.example.com"} {
		contains(t, serve.askAs(host, "sesame", rank), "200 OK", "a,2")
	}
	contains(t, serve.askAs("localhost", "guess", rank), "401")
	contains(t, serve.askAs("localhost", "sesame", "/"), "404")
	if strings.Contains(fmt.Sprint(serve.env), s.dsn) {
		t.Error("serve has the writer's login")
	}

	// An outage takes readiness, and must not have the worker restarted.
	testrig.Exec(t, s.dsn, "RENAME TABLE tickets TO away")
	awaitPage(t, worker.readiness, "the log says why")
	eventually(t, "the cause", func() bool { return strings.Contains(worker.askAs("localhost", "sesame", "/readyz"), "tickets") })
	if status, body := get(worker.liveness); status != http.StatusOK {
		t.Errorf("the liveness probe in an outage: %d %s", status, body)
	}
}

func TestTheChartsDocumentedStepsGiveADashboardBehindTheToken(t *testing.T) {
	t.Parallel()
	testrig.Need(t, "helm")
	s := newSite(t, 1)
	step := regexp.MustCompile(`create secret generic (\w+) \\\n.*--from-literal=(\w+)="\$\(openssl rand`).
		FindStringSubmatch(read(t, "docs/kubernetes.md"))
	if step == nil {
		t.Fatal("no step makes a token")
	}
	// The last two stand in for the page's servers.
	secret := map[string]any{step[2]: "sesame", "HEADCOUNT_CLICKHOUSE_DSN": s.dsn, "HEADCOUNT_KAFKA_BROKERS": s.kafka.Brokers[0]}
	m := renderChart(t, documentedValues(t)[0])
	pod := m.pod("Deployment", "serve")
	if from := pod.Spec.Containers[0].EnvFrom; len(from) != 1 || from[0].Secret.Name != step[1] {
		t.Fatalf("serve reads the Secrets %v, and the page makes %s", from, step[1])
	}
	serve := m.contain(pod, pod.Spec.Containers[0], map[string]map[string]any{step[1]: secret})
	serve.start(serve.args...)
	serve.awaitProbes()
	for _, route := range []string{"/", "/page/outline"} {
		loggedIn, _ := get(strings.Replace(serve.url, "//", "//ann:sesame@", 1) + route)
		anonymous, _ := get(serve.url + route)
		if loggedIn != http.StatusOK || anonymous != http.StatusUnauthorized {
			t.Errorf("%s: got %d with the token, and %d without", route, loggedIn, anonymous)
		}
	}
}
