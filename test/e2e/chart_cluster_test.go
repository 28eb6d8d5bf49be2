package e2e

import (
	"bytes"
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/headcount/headcount/test/testrig"
)

// apiServer is Kubernetes' API on loopback, with no node, so it runs no pod.
type apiServer struct {
	t                      *testing.T
	url, token, kubeconfig string
	client                 *http.Client
}

func startDaemon(t *testing.T, program string, args ...string) *testrig.Process {
	p, err := testrig.Start(nil, testrig.Need(t, program), args...)
	noError(t, err)
	t.Cleanup(func() {
		p.Kill()
		if t.Failed() {
			t.Logf("%s:\n%s", program, p.Output())
		}
	})
	return p
}

func startAPIServer(t *testing.T) *apiServer {
	s, dir := &site{t: t}, t.TempDir()
	address := func() string { return fmt.Sprint("http://127.0.0.1:", testrig.FreePort(t)) }
	clients, peers, port := address(), address(), testrig.FreePort(t)
	startDaemon(t, "etcd", "--data-dir="+filepath.Join(dir, "etcd"), "--listen-client-urls="+clients, "--advertise-client-urls="+clients,
		"--listen-peer-urls="+peers, "--initial-advertise-peer-urls="+peers, "--initial-cluster=default="+peers)

	key, err := rsa.GenerateKey(rand.Reader, 2048)
	noError(t, err)
	block := &pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)}
	keyFile := s.file("accounts.key", string(pem.EncodeToMemory(block)))
	a := &apiServer{t: t, url: fmt.Sprint("https://127.0.0.1:", port), token: rand.Text()}
	server := startDaemon(t, "kube-apiserver", "--etcd-servers="+clients, "--cert-dir="+dir, fmt.Sprint("--secure-port=", port),
		"--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none",
		"--service-cluster-ip-range=10.0.0.0/24", "--authorization-mode=RBAC",
		"--token-auth-file="+s.file("tokens.csv", a.token+",admin,admin,system:masters\n"),
		"--service-account-issuer="+a.url, "--service-account-key-file="+keyFile, "--service-account-signing-key-file="+keyFile)

	certificate := filepath.Join(dir, "apiserver.crt")
	eventually(t, "kube-apiserver", func() bool {
		select {
		case <-server.Done():
			t.Fatal("kube-apiserver has ended")
		default:
		}
		roots := x509.NewCertPool()
		made, _ := os.ReadFile(certificate) // by the server, as it starts
		roots.AppendCertsFromPEM(made)
		a.client = &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true}}
		return a.do(http.MethodGet, "/readyz", nil) == nil
	})
	a.kubeconfig = s.file("kubeconfig", fmt.Sprintf(`{apiVersion: v1, kind: Config, current-context: test,
  clusters: [{name: test, cluster: {server: %q, certificate-authority: %q}}], users: [{name: test, user: {token: %q}}],
  contexts: [{name: test, context: {cluster: test, user: test}}]}`, a.url, certificate, a.token))
	return a
}

// do takes a warning for a failure too.
func (a *apiServer) do(method, path string, object any) error {
	body, err := json.Marshal(object)
	noError(a.t, err)
	req, err := http.NewRequestWithContext(a.t.Context(), method, a.url+path, bytes.NewReader(body))
	noError(a.t, err)
	req.Header.Set("Authorization", "Bearer "+a.token)
	req.Header.Set("Content-Type", "application/json")
	res, err := a.client.Do(req)
	if err != nil {
		return err
	}
	defer res.Body.Close()
	answer, err := io.ReadAll(res.Body)
	if warnings := res.Header.Values("Warning"); res.StatusCode >= http.StatusMultipleChoices || len(warnings) > 0 {
		return fmt.Errorf("%s: %s %v %s", path, res.Status, warnings, answer)
	}
	return err
}

// try has the server validate and admit an object in the namespace web, and store nothing.
func (a *apiServer) try(object map[string]any) error {
	group := "/apis/"
	if object["apiVersion"] == "v1" {
		group = "/api/"
	}
	path := fmt.Sprint(group, object["apiVersion"], "/namespaces/web/", strings.ToLower(object["kind"].(string)), "s")
	return a.do(http.MethodPost, path+"?fieldValidation=Strict&dryRun=All", object)
}

// tryWithPods also makes a controller's request, as Pod Security refuses only pods.
func (a *apiServer) tryWithPods(m manifests) {
	a.t.Helper()
	for _, object := range m.all {
		noError(a.t, a.try(object))
		if template, has := podOf(object).(map[string]any); has {
			spec := template["spec"].(map[string]any)
			spec["serviceAccountName"] = "default" // the chart's own was not stored
			noError(a.t, a.try(barePod(spec)))
		}
	}
}

func barePod(spec any) map[string]any {
	return map[string]any{"apiVersion": "v1", "kind": "Pod", "metadata": map[string]any{"name": "pod"}, "spec": spec}
}

func (a *apiServer) create(path, text string) {
	a.t.Helper()
	noError(a.t, a.do(http.MethodPost, path, readManifests(a.t, []byte(text)).all[0]))
}

// defineKind stands in for one of the Prometheus Operator's kinds. It checks the metadata, and nothing of the spec.
func (a *apiServer) defineKind(kind string) {
	plural := strings.ToLower(kind) + "s"
	a.create("/apis/apiextensions.k8s.io/v1/customresourcedefinitions", fmt.Sprintf(`
metadata: {name: %[1]s.monitoring.coreos.com}
spec:
  group: monitoring.coreos.com
  scope: Namespaced
  names: {plural: %[1]s, kind: %[2]s}
  versions:
    - name: v1
      served: true
      storage: true
      schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, x-kubernetes-preserve-unknown-fields: true}}}}
`, plural, kind))
	eventually(a.t, kind, func() bool { return a.do(http.MethodGet, "/apis/monitoring.coreos.com/v1/"+plural, nil) == nil })
}

// everyValue turns on each part of the chart.
const everyValue = `
image: {tag: "1.2@sha256:0000000000000000000000000000000000000000000000000000000000000000", pullSecrets: [registry]}
settings: {timezone: Asia/Tokyo}
files: {event.proto: "syntax = \"proto3\";\n"}
pods:
  envSecrets: [kafka]
  fileSecrets: [kafka.tls]
  env: [{name: AWS_REGION, value: eu-west-1}]
  resources: {limits: {cpu: 2}, requests: {memory: 512Mi}}
  labels: {team: "123"}
  annotations: {note: "a: b"}
  nodeSelector: {kubernetes.io/os: linux}
  tolerations: [{key: spot, operator: Exists, effect: NoExecute, tolerationSeconds: 3000000}]
  affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: zone, labelSelector: {}}]}}
  topologySpreadConstraints: [{maxSkew: 1, topologyKey: zone, whenUnsatisfiable: ScheduleAnyway, labelSelector: {}}]
  priorityClassName: system-cluster-critical
  volumes: [{name: scratch, emptyDir: {}}]
  volumeMounts: [{name: scratch, mountPath: /tmp}]
worker: {replicas: 3, rackLabel: topology.kubernetes.io/zone, fileSecrets: [kafka.tls, writer]}
migration: {enabled: true, fileSecrets: [owner], envSecrets: [owner]}
serve: {service: {type: NodePort, port: 80, annotations: {a: b}}}
serviceAccount: {annotations: {eks.amazonaws.com/role-arn: "arn:aws:iam::111122223333:role/headcount"}}
monitoring: {enabled: true, labels: {release: prometheus}, alertLabels: {severity: warning}, disabledAlerts: [HeadcountGap]}
`

func TestLongKubernetesAcceptsTheChart(t *testing.T) {
	testrig.Long(t)
	t.Parallel()
	testrig.Need(t, "helm")
	a := startAPIServer(t)
	a.create("/api/v1/namespaces", `metadata: {name: web, labels: {pod-security.kubernetes.io/enforce: restricted}}`)
	a.create("/api/v1/namespaces/web/serviceaccounts", `metadata: {name: default}`)
	a.defineKind("PodMonitor")
	a.defineKind("PrometheusRule")

	// The server does refuse what the chart must avoid.
	container := map[string]any{"name": "a", "image": "a:1"}
	contains(t, fmt.Sprint(a.try(barePod(map[string]any{"containers": []any{container}}))), "violates PodSecurity")
	contains(t, fmt.Sprint(a.try(barePod(map[string]any{"container": container}))), "unknown field")

	longName := "fullnameOverride: " + strings.Repeat("a", 70)
	for _, values := range append(documentedValues(t), "", everyValue, longName) {
		a.tryWithPods(renderChart(t, values))
	}
	a.tryWithPods(readManifests(t, []byte(read(t, "deploy/kubernetes/rollup.yml"))))

	// An upgrade fails if it changes a field that cannot change, such as a selector.
	const workersAlone = "{serve: {enabled: false}, rollup: {enabled: false}, serviceAccount: {create: false}}"
	for _, values := range []string{"", everyValue, workersAlone} {
		out, err := helm(t, values, "upgrade", "--install", "headcount", chartPath, someImage, "--kubeconfig", a.kubeconfig)
		noError(t, err)
		contains(t, string(out), "STATUS: deployed", "exec deploy/headcount-worker")
	}
}
