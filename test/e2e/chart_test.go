package e2e

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/test/testrig"
)

const chartPath = "../../deploy/helm/headcount"

// helm returns a command's standard output, and the other stream in its error. It knows only the cluster that args name.
func helm(t *testing.T, values string, args ...string) ([]byte, error) {
	t.Helper()
	home := t.TempDir()
	file := filepath.Join(home, "values.yaml")
	noError(t, os.WriteFile(file, []byte(values), 0o600))
	cmd := exec.CommandContext(t.Context(), testrig.Need(t, "helm"), append(args, "--namespace=web", "--values", file)...)
	cmd.Env = []string{"HOME=" + home}
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("helm %v: %w\n%s%s", args, err, out, &stderr)
	}
	return out, nil
}

var (
	someImage     = "--set=image.repository=registry.example.com:5000/headcount"
	templateChart = []string{"template", "headcount", chartPath, someImage}
)

// manifests are Kubernetes objects.
type manifests struct {
	t   *testing.T
	all []map[string]any
}

func renderChart(t *testing.T, values string) manifests {
	t.Helper()
	out, err := helm(t, values, templateChart...)
	noError(t, err)
	return readManifests(t, out)
}

func readManifests(t *testing.T, text []byte) manifests {
	t.Helper()
	m := manifests{t: t}
	for documents := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var object map[string]any
		err := documents.Decode(&object)
		if errors.Is(err, io.EOF) {
			return m
		}
		noError(t, err)
		m.all = append(m.all, object)
	}
}

func (m manifests) find(kind, name string) map[string]any {
	m.t.Helper()
	for _, object := range m.all {
		if object["kind"] == kind && valueAt(object, "metadata.name") == name {
			return object
		}
	}
	m.t.Fatalf("there is no %s %s", kind, name)
	return nil
}

// valueAt follows keys with dots between them. It returns nil for what is absent.
func valueAt(value any, path string) any {
	for key := range strings.SplitSeq(path, ".") {
		object, _ := value.(map[string]any)
		value = object[key]
	}
	return value
}

// podOf returns the template of an object's pods, or nil.
func podOf(object map[string]any) any {
	if object["kind"] == "CronJob" {
		return valueAt(object, "spec.jobTemplate.spec.template")
	}
	return valueAt(object, "spec.template")
}

// chartPod is what the tests read of a pod's template.
type chartPod struct {
	Metadata struct{ Annotations map[string]string }
	Spec     struct {
		Init       []chartContainer `yaml:"initContainers"`
		Containers []chartContainer
		Volumes    []struct {
			Name      string
			ConfigMap struct{ Name string } `yaml:"configMap"`
			Secret    struct {
				Name string `yaml:"secretName"`
			}
		}
	}
}

type chartContainer struct {
	Image   string
	Args    []string
	Env     []struct{ Name, Value string }
	EnvFrom []struct {
		Secret struct{ Name string } `yaml:"secretRef"`
	} `yaml:"envFrom"`
	Mounts []struct {
		Name string
		Path string `yaml:"mountPath"`
	} `yaml:"volumeMounts"`
	Resources struct{ Limits, Requests map[string]string }
	Liveness  map[string]any `yaml:"livenessProbe"`
	Readiness map[string]any `yaml:"readinessProbe"`
}

func (m manifests) pod(kind, role string) (pod chartPod) {
	m.t.Helper()
	text, err := yaml.Marshal(podOf(m.find(kind, "headcount-"+role)))
	noError(m.t, err)
	noError(m.t, yaml.Unmarshal(text, &pod))
	return pod
}

func (m manifests) settingsFile(role string) string {
	return valueAt(m.find("ConfigMap", "headcount"), "data").(map[string]any)[role+".yaml"].(string)
}

// documentedValues returns each block of values in the chart's page.
func documentedValues(t *testing.T) (blocks []string) {
	for _, block := range fenced.FindAllStringSubmatch(read(t, "docs/kubernetes.md"), -1) {
		if block[1] == "yml" {
			blocks = append(blocks, block[2])
		}
	}
	if len(blocks) == 0 {
		t.Fatal("the page has no values")
	}
	return blocks
}

func TestTheChartLintsAndNeedsOnlyAnImage(t *testing.T) {
	t.Parallel()
	for _, values := range append(documentedValues(t), "") {
		_, err := helm(t, values, "lint", "--strict", chartPath)
		noError(t, err)
	}
	_, err := helm(t, "", "template", chartPath)
	contains(t, fmt.Sprint(err), "set image.repository")
	_, err = helm(t, "image: {repository: 'headcount:1'}", "template", chartPath)
	contains(t, fmt.Sprint(err), "put that in image.tag")

	// A key is null when all that was under it is commented out.
	renderChart(t, `{files: null, settings: {kafka: null, http: {hosts: null}},
		pods: {resources: null, labels: null, annotations: null, env: null, fileSecrets: null},
		monitoring: {enabled: true, labels: null, alertLabels: null, disabledAlerts: null}}`)

	image := renderChart(t, "").pod("CronJob", "rollup").Spec.Containers[0].Image
	tag := regexp.MustCompile(`/headcount:\d[\w.]+$`).FindString(image)
	if tag == "" {
		t.Fatalf("the image %s has no tag", image)
	}
	contains(t, read(t, "deploy/kubernetes/rollup.yml"), tag)
	contains(t, read(t, "docs/kubernetes.md"), tag)
}

func TestTheChartsMemoryFollowsTheSetting(t *testing.T) {
	t.Parallel()
	s := &site{t: t}
	for _, limits := range [][3]string{
		{"1GiB", "512 mib", "1.5g"}, {"2Gi", "2147483648", `"1,000 MB"`}, {"300000kB", "0.5TiB", "33554433b"},
	} {
		const limited = "settings: {memory: {limit: %s}}"
		const values = "{" + limited + ", serve: {" + limited + "}, rollup: {" + limited + "}}"
		m := renderChart(t, fmt.Sprintf(values, limits[0], limits[1], limits[2]))
		for i, role := range [][2]string{{"Deployment", "worker"}, {"Deployment", "serve"}, {"CronJob", "rollup"}} {
			written, err := config.Load(s.file("written.yaml", "memory: {limit: "+limits[i]+"}"), nil)
			noError(t, err)
			rendered, err := config.Load(s.file("rendered.yaml", m.settingsFile(role[1])), nil)
			noError(t, err)
			want := fmt.Sprintf("%.0fMi", math.Ceil(1.25*float64(written.Memory.Limit)/(1<<20)))
			got := m.pod(role[0], role[1]).Spec.Containers[0].Resources
			if rendered.Memory != written.Memory || got.Limits["memory"] != want || got.Requests["memory"] != want {
				t.Errorf("%s: the setting is %d and the container has %v, want %s", limits[i], rendered.Memory.Limit, got, want)
			}
		}
	}
}

func TestTheChartReplacesOnlyPodsWhoseSettingsChange(t *testing.T) {
	t.Parallel()
	sums := func(values string) (worker, serve string) {
		m := renderChart(t, values)
		const key = "checksum/settings"
		return m.pod("Deployment", "worker").Metadata.Annotations[key], m.pod("Deployment", "serve").Metadata.Annotations[key]
	}
	worker, serve := sums("")
	for values, want := range map[string][2]bool{
		"settings: {timezone: Asia/Tokyo}":          {true, true},
		"files: {event.proto: x}":                   {true, true},
		"serve: {settings: {http: {public: true}}}": {false, true},
	} {
		newWorker, newServe := sums(values)
		if got := [2]bool{newWorker != worker, newServe != serve}; got != want {
			t.Errorf("%s: the worker and serve are replaced: %v, want %v", values, got, want)
		}
	}
}

func TestTheChartRefusesWhatWouldGoWrongUnseen(t *testing.T) {
	t.Parallel()
	for values, words := range map[string]string{
		"worker: {replica: 2}":                                                "replica",
		"worker: {terminationGracePeriodSeconds: 10}":                         "terminationGracePeriodSeconds",
		"settings: {memory.limit: 4GiB}":                                      "memory.limit",
		"settings: {memory: {limit: plenty}}":                                 `such as 1GiB, got "plenty"`,
		"pods: {resources: {limits: {memory: 1Gi}}}":                          "follows settings.memory.limit",
		"worker: {env: [{name: HEADCOUNT_MEMORY_LIMIT, value: 4GiB}]}":        "set settings.memory.limit",
		"settings: {kafka: {sasl: {password: hunter2}}}":                      "kafka.sasl.password holds a secret",
		"serve: {settings: {clickhouse: {dsn: 'http://a:hunter2@b/c'}}}":      "clickhouse.dsn holds a secret",
		"settings: {ignore: {us: {field: user, equals: [9007199254740993]}}}": "put it in quotes",
		"files: {worker.yaml: x}":                                             "choose another name",
		"monitoring: {enabled: true, disabledAlerts: [HeadcountMissing]}":     "there is no alert HeadcountMissing",
	} {
		_, err := helm(t, values, templateChart...)
		if told := fmt.Sprint(err); !strings.Contains(told, words) || strings.Contains(told, "hunter2") {
			t.Errorf("%s: want a refusal with %q and no secret, got %s", values, words, told)
		}
	}
}

func TestTheChartRollsUpInOnePlace(t *testing.T) {
	t.Parallel()
	s := &site{t: t}
	for values, want := range map[string]string{
		"":                             "",
		"settings: {rollup: {top: 5}}": "",
		"settings: {rollup: null}":     "",
		"rollup: {enabled: false}":     "@hourly",
		"{rollup: {enabled: false}, settings: {rollup: {schedule: off}}}": "",
		"worker: {settings: {rollup: {schedule: '@daily'}}}":              "@daily",
	} {
		cfg, err := config.Load(s.file("worker.yaml", renderChart(t, values).settingsFile("worker")), nil)
		noError(t, err)
		if cfg.Rollup.Schedule != want {
			t.Errorf("%q: the workers' schedule is %q, want %q", values, cfg.Rollup.Schedule, want)
		}
	}
}
