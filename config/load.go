package config

import (
	"bytes"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	_ "time/tzdata" // a worker in a bare container must still know its zone

	"github.com/go-viper/mapstructure/v2"
	"github.com/spf13/viper"

	"github.com/headcount/headcount/internal/metric/expression"
)

//go:embed defaults.yaml
var defaultsYAML []byte

const envPrefix = "HEADCOUNT_"

// document is the settings as written, before metrics are resolved.
type document struct {
	Config `mapstructure:",squash"`
	HLL    struct {
		Precision int
		Estimator string
	}
	Audit struct {
		Sample float64
		Pages  []string
		IDs    string
	}
	Erase  struct{ Fields, Spare []string }
	URLs   urlSpec
	Ignore map[string]filterSpec
	Types  map[string][]string
	Specs  map[string]metricSpec `mapstructure:"metrics"`

	SiteTimezones []siteZone `mapstructure:"site_timezones"`
	DayStarts     string     `mapstructure:"day_starts"`

	EventsAt    string `mapstructure:"events_at"`
	Missing     scalars
	TSUnit      string `mapstructure:"ts_unit"`
	TSTolerance any    `mapstructure:"ts_tolerance"`
	Dedupe      dedupeSpec
	Computed    map[string]string

	compiled    map[string]*expression.Expression // of Computed
	miscomputed map[string]error
}

// Defaults returns every built-in key, such as "kafka.brokers", with its default.
func Defaults() map[string]any {
	v := viper.New()
	v.SetConfigType("yaml")
	if err := v.ReadConfig(bytes.NewReader(defaultsYAML)); err != nil {
		panic(err) // the file is compiled in
	}
	all := map[string]any{}
	for _, key := range v.AllKeys() {
		all[key] = v.Get(key)
	}
	return all
}

// Load reads overrides over the environment over file over the defaults. Both arguments may be empty.
func Load(file string, overrides map[string]any) (*Config, error) {
	written, blanks, err := readFile(file)
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", file, err)
	}
	v := gather(written, overrides)
	var doc document
	if err := doc.checkBlanks(blanks, overrides); err != nil {
		return nil, fmt.Errorf("settings: %w", err)
	}
	if err := decode(v.AllSettings(), &doc); err != nil {
		return nil, fmt.Errorf("settings: %w", err)
	}
	if err := errors.Join(doc.checkEnvironment(v.AllKeys()), doc.check(), doc.resolveMetrics()); err != nil {
		return nil, fmt.Errorf("settings: %w", err)
	}
	doc.warnOfBlankVariables(v.AllKeys())
	doc.given = map[string]bool{}
	for _, key := range v.AllKeys() {
		doc.given[key] = v.InConfig(key) || isSetOutside(key, overrides)
	}
	doc.effective = withoutSecrets(v)
	return &doc.Config, nil
}

func envName(key string) string { return strings.ToUpper(strings.ReplaceAll(key, ".", "_")) }

func gather(written, overrides map[string]any) *viper.Viper {
	v := viper.New()
	for key, value := range Defaults() {
		v.SetDefault(key, value)
	}
	v.SetEnvPrefix(strings.TrimSuffix(envPrefix, "_"))
	v.SetEnvKeyReplacer(strings.NewReplacer(".", "_"))
	v.AutomaticEnv()
	_ = v.MergeConfigMap(written) // it never fails
	for key, value := range overrides {
		v.Set(key, value)
	}
	return v
}

// decode is strict: an unknown key or a value of the wrong type is an error, never a default.
func decode(from, into any) error {
	var seen mapstructure.Metadata
	decoder, err := mapstructure.NewDecoder(&mapstructure.DecoderConfig{
		Result:   into,
		Metadata: &seen,
		DecodeHook: mapstructure.ComposeDecodeHookFunc(
			convert, mapstructure.TextUnmarshallerHookFunc(), mapstructure.StringToBasicTypeHookFunc()),
	})
	if err != nil {
		return err
	}
	if err := decoder.Decode(from); err != nil {
		if inner := errors.Unwrap(err); inner != nil {
			err = inner
		}
		return errors.New(quotedKey.ReplaceAllStringFunc(err.Error(), func(key string) string {
			return keyName(strings.Trim(key, "'")) + ":"
		}))
	}
	slices.Sort(seen.Unused)
	if len(seen.Unused) > 0 {
		return fmt.Errorf("unknown key %s", keyName(strings.Join(seen.Unused, ", ")))
	}
	return nil
}

var quotedKey = regexp.MustCompile(`(?m)^'[^']*'`)

// keyName spells the decoder's Go field paths as users write them.
func keyName(path string) string {
	return strings.NewReplacer("[", ".", "]", "").Replace(strings.ToLower(path))
}

// Kubernetes sets variables like these for any Service whose name starts with headcount.
var serviceLink = regexp.MustCompile(`_(SERVICE_(HOST|PORT\w*)|PORT(_\d+_\w+)?)$`)

// checkEnvironment refuses a misspelt variable inside a known section, and warns of any other.
func (d *document) checkEnvironment(keys []string) error {
	known, sections := map[string]bool{"CONFIG": true}, map[string]bool{}
	for _, key := range keys {
		name := envName(key)
		section, _, _ := strings.Cut(name, "_")
		known[name], sections[section] = true, true
	}
	var errs []error
	for _, entry := range os.Environ() {
		variable, _, _ := strings.Cut(entry, "=")
		name, ours := strings.CutPrefix(variable, envPrefix)
		if !ours || known[name] || serviceLink.MatchString(variable) {
			continue
		}
		message := "unknown environment variable " + variable
		if section, _, _ := strings.Cut(name, "_"); sections[section] {
			errs = append(errs, errors.New(message))
		} else {
			d.Warnings = append(d.Warnings, message)
		}
	}
	return errors.Join(errs...)
}
