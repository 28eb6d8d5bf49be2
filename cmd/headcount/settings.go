package main

import (
	"fmt"
	"strings"

	"github.com/spf13/pflag"

	"github.com/headcount/headcount/config"
)

// shownSettings are the flags that help lists. Every other key is a flag too.
var shownSettings = map[string]string{
	"kafka.brokers":  "host:port of Kafka brokers, with commas",
	"kafka.topics":   "topics to count, with commas",
	"kafka.group":    "consumer group",
	"clickhouse.dsn": "ClickHouse server and database",
	"timezone":       "zone in which days begin",
}

func addSettings(flags *pflag.FlagSet) {
	flags.String("config", "", "YAML, TOML or JSON file of settings")
	for key, value := range config.Defaults() {
		flags.String(key, strings.Trim(fmt.Sprint(value), "[]"), shownSettings[key])
		flag := flags.Lookup(key)
		flag.Hidden = shownSettings[key] == ""
		if _, isBool := value.(bool); isBool {
			flag.NoOptDefVal = "true"
		}
	}
}

func overrides(flags *pflag.FlagSet) map[string]any {
	set, defaults := map[string]any{}, config.Defaults()
	flags.Visit(func(flag *pflag.Flag) {
		if _, isSetting := defaults[flag.Name]; isSetting {
			set[flag.Name] = flag.Value.String()
		}
	})
	return set
}
